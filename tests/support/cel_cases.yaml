# CEL rules, one on each line, that hold or fail for `value`. A test asks the API server for the same verdicts.
value: {n: 3, z: 0, f: 1.5, s: Ab-c, e: "", u: éé, p: "+5", t: true, l: [3, 1, 2], el: [], sl: [b, a], m: {a: x}, o: [{k: 2}, {k: 1}]}
schema:
  type: object
  properties:
    n: &integer {type: integer}
    z: *integer
    "no": *integer
    f: {type: number}
    s: &text {type: string, maxLength: 9}
    e: *text
    u: *text
    p: *text
    t: {type: boolean}
    l: &integers {type: array, maxItems: 9, items: *integer}
    el: *integers
    sl: {type: array, maxItems: 9, items: *text}
    m: {type: object, maxProperties: 9, additionalProperties: *text}
    o: {type: array, maxItems: 9, items: {type: object, properties: {k: *integer, "no": *integer}}}
hold: |
  self.no == 1 || true
  !(self.no == 1 && false)
  self.o.exists(x, x.k == 1 || x.no == 1)
  !self.o.all(x, x.k == 2 && x.no == 1)
  has(self.m.a)
  !has(self.m.b)
  int(self.p) == 5
  double('1.5') == self.f
  uint(self.n) == 3u
  bool('true')
  string(self.n) == '3'
  string(self.t) == 'true'
  string(self.f) == '1.5'
  self.n > 2.5
  self.f < 2
  size(self.u) == 2
  self.u.size() == 2
  size(self.m) == 1
  size(bytes(self.u)) == 4
  type(self.n) == int
  type(self.s) == string
  type(self.n) == string ? false : true
  type(self.l) == list && type(self.m) == map
  dyn(self.n) == 3
  self.s.matches('^[A-Z]')
  matches(self.s, '^[A-Z]')
  self.u.matches('^\\pL+$')
  self.s.matches('^[[:alpha:]]+-')
  'a{b'.matches('^a{b$')
  '{{x}}'.matches('^{{.*}}$')
  'a-'.matches('^[\\w-.]+$')
  'a['.matches('^[a[]+$')
  'a.'.matches('^\\Qa.\\E$')
  'a/b'.matches('^a\\/b$')
  'a<'.matches('^a\\<$')
  self.s.matches(r'^\w{1,253}-c$')
  self.s.matches(r'^[\w-]{1,1000}$')
  self.s.find('[a-z]+') == 'b'
  self.s.findAll('[a-z]') == ['b','c']
  self.l.sum() == 6
  self.el.sum() == 0
  self.l.min() == 1 && self.l.max() == 3
  self.sl.min() == 'a'
  self.s.indexOf('b') == 1
  self.s.lastIndexOf('b') == 1
  self.s.charAt(1) == 'b'
  self.s.substring(1) == 'b-c'
  self.s.lowerAscii() == 'ab-c' && self.s.upperAscii() == 'AB-C'
  self.s.replace('-', '') == 'Abc'
  self.s.split('-')[1] == 'c'
  self.s.split('-', 1).size() == 1
  self.sl.join('-') == 'b-a' && self.sl.join() == 'ba'
  ' a '.trim() == 'a'
  strings.quote(self.s) == '"Ab-c"'
  '%s-%d'.format([self.s, self.n]) == 'Ab-c-3'
  '%.2f %x %%'.format([self.f, 255]) == '1.50 ff %'
  self.s.contains('b') && self.s.endsWith('c')
  self.l.first().value() == 3
  self.l.last().orValue(0) == 2
  self.l.exists_one(x, x == 1)
  self.l.map(x, x > 1, x * 2) == [6,4]
  self.m.map(k, k) == ['a']
  self.m.filter(k, k == 'a') == ['a']
  self.l + [1] == [3,1,2,1]
  self.o[0] in self.o
  self.?no.orValue(1) == 1
  self.?n.orValue(1) == 3
  self.?m.a.orValue('') == 'x'
  self.?m.b.orValue('') == ''
  self.m[?'b'].hasValue() == false
  self.m[?'a'].value() == 'x'
  self.l[?7].orValue(0) == 0
  self.?no.or(self.?n).value() == 3
  self.?n.optMap(x, x + 1).orValue(0) == 4
  self.?no.optMap(x, x + 1).orValue(0) == 0
  self.?m.optFlatMap(x, x.?a).orValue('') == 'x'
  self.?n == optional.of(3)
  self.?no == optional.none()
  !optional.none().hasValue() || optional.none().value().a == 1
  optional.none().?a.orValue(1) == 1
  [?self.?no, ?self.?n] == [3]
  {?'a': self.?no}.size() == 0
  has(self.?m.a)
  duration('1h') > duration('59m')
  duration('1h30m').getMinutes() == 90
  duration('0') == duration('0s')
  duration('1.5s') > duration('100us')
  timestamp('2020-01-02T00:00:00Z').getFullYear() == 2020
  timestamp('2020-01-02T00:00:00Z').getHours('+01:00') == 1
  int(timestamp('1970-01-01T00:00:01Z')) == 1
  string(duration('1s')) == '1s'
  'a\'b' == "a'b"
  "a\'b" == "a'b"
  'a\"b' == 'a"b'
  '''a'b''' == "a'b"
  self.s < 'b'
  -self.n == -3
  !!self.t
  self.l.all(x, self.l.exists(y, x == y && self.l.filter(z, z == y).size() == 1))
  self.l.filter(x, self.o.exists(y, y.k == x)) == [1, 2]
  self.sl.all(x, x != "it's" && x != '.?a // size(' && !x.matches('\\d')) // a comment
fail: |
  self.no == 1
  self.m['q'] == 'x'
  self.no == 1 && false
  self.o.all(x, x.no == 1)
  int(self.s) > 0
  double(self.s) > 0.0
  bool(self.s)
  self.n / self.z == 1
  self.n % self.z == 1
  self.u.matches('^\\w+$')
  self.l.isSorted()
  self.el.min() == 1
  self.s.indexOf('b', 9) == 1
  self.s.charAt(9) == 'b'
  self.s.substring(1, 9) == 'b-c'
  self.?no.value() == 1
  optional.ofNonZeroValue(self.e).hasValue()
  optional.none().hasValue()
  duration(self.s) > duration('1s')
  timestamp(self.s) > timestamp('2020-01-02T00:00:00Z')
  duration('1h' + self.s) > duration('1s')
  self.s.matches(self.s + '(')

# A site's own CRD, and objects of its kind. `at` is the path of the one finding; without it, the object is valid.
crd:
  apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata: {name: widgets.example.com}
  spec:
    group: example.com
    scope: Cluster
    names: {kind: Widget, plural: widgets}
    versions:
      - name: v1
        served: true
        storage: true
        schema:
          openAPIV3Schema:
            type: object
            x-kubernetes-validations: [{rule: "self.metadata.name.startsWith('w')", message: a widget starts with w}]
            properties:
              spec:
                type: object
                required: [most]
                x-kubernetes-validations:
                  - {rule: self.least <= self.most, message: least is above most}
                  - {rule: self.most >= oldSelf.most}
                  - {rule: "!has(self.__namespace__) || has(self.dry__dash__run)"}
                  - {rule: "!has(self.long) || !has(self.short) || self.short < self.long"}
                properties:
                  least: {type: integer, default: 0}
                  most: {type: integer, default: 10}
                  namespace: {type: string}
                  dry-run: {type: boolean}
                  short: {type: string, format: duration}
                  long: {type: string, format: duration}
                  address: {type: string, format: ipv4}
                  share: {type: number, minimum: 0, exclusiveMinimum: true, x-kubernetes-validations: [{rule: self * 2.0 <= 2.0}]}
                  count: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: int(self) > 0}]}
                  size: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: isQuantity(self)}]}
                  fresh: {type: boolean, x-kubernetes-validations: [{rule: self || oldSelf.hasValue(), optionalOldSelf: true}]}
                  steps: {type: array, maxItems: 9, items: {type: integer}, x-kubernetes-validations: [{rule: self.isSorted() && self.sum() < 9}]}
                  zones: {type: array, maxItems: 9, x-kubernetes-list-type: set, items: {type: string, maxLength: 9}, x-kubernetes-validations: [{rule: "self.all(z, z.find('[0-9]') != '')"}]}
                  labels: {type: object, additionalProperties: {type: string}}
                  status: {type: string}
                  ports:
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [port, protocol]
                    items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
cases:
  - {spec: {least: 10}}
  - {at: spec.least, spec: {least: 11}}
  - {at: (root), name: gadget, spec: {}}
  - {at: spec.namespace, spec: {namespace: a}}
  - {spec: {namespace: a, dry-run: false}}
  - {spec: {short: 9m, long: 10m}}
  - {at: spec.short, spec: {short: soon}}
  - {at: spec.address, spec: {address: 10.0.0.256}}
  - {spec: {share: 1, address: 10.0.0.1, size: 1Gi, count: "1", fresh: true}}
  - {at: spec.share, spec: {share: 0}}
  - {at: spec.count, spec: {count: many}}
  - {at: spec.fresh, spec: {fresh: false}}
  - {spec: {steps: [1, 2]}}
  - {at: 'spec.steps[2]', spec: {steps: [1, 3, 2]}}
  - {at: 'spec.zones[1]', spec: {zones: [a1, b, c, d1]}}
  - {at: 'spec.zones[1]', spec: {zones: [a1, a1]}}
  - {at: 'spec.ports[1]', spec: {ports: [{port: 1}, {port: 1, protocol: TCP}]}}
  - {spec: {ports: [{port: 1}, {port: 1, protocol: UDP}], labels: {any text: is fine here}, status: mine}}

# Schemas that several kinds of file share. Beside JSON Schema's keywords, all of these files use:
#   format          the parser that gives a scalar its type
#   x-hint          what to write instead, for a value that fails `pattern`
#   x-aliases       other spellings of a choice
#   x-meant         keys that people write here by mistake, each with the key that they mean
#   x-refers        the kind of thing that the text names, which must exist
#   x-fixed         the key has no per-cluster form
#   x-pass-through  a Kubernetes or chart fragment: partial, and merged by name
#   x-part-of       the schema is that part of another: its name, and the keys that lead there
#   x-refused       keys that are set elsewhere, each with the key to use
#   x-positive      a quantity may not be 0
#   x-not-null      an empty value is an error, not a key that is not set
#   x-since         the release that added the key. A site that declares a key of that name keeps its own
#   x-switch        `true` stands for the cluster's block of the same name, and a mapping goes over that
#   x-same-as       the key beside it whose value it has by default
#   x-unexplained   `explain` leaves it out
#   x-limit         a maximum that is one of the input limits
# Engines and provisioners add their keys from their own folders: see engine_keys.py.

text: {type: string, minLength: 1}
count: {type: integer, minimum: 0, maximum: 2147483647}
cpu: {type: [number, string], format: cpu}
memory: {type: [string, number], format: memory}
disk: {type: [number, string], format: disk}
duration: {type: [string, number], format: duration}

name:
  type: string
  pattern: '^[a-z0-9]([-a-z0-9._]*[a-z0-9])?$'
  x-hint: use lower-case letters and digits, with -, . or _ between them
objectName:
  type: string
  maxLength: 253
  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$'
  x-hint: use lower-case letters and digits, with - or . between them
namespace:
  type: string
  maxLength: 63
  pattern: '^[a-z0-9]([-a-z0-9]*[a-z0-9])?$'
  x-hint: use lower-case letters and digits, with - between them
labelKey:
  type: string
  maxLength: 317
  pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
  x-hint: a label's key is a name of up to 63 letters, digits, -, _ and ., after an optional "domain/"
annotationKey:
  $ref: '#/$defs/labelKey'
  pattern: '^([A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?(\.[A-Za-z0-9]([-A-Za-z0-9]*[A-Za-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'
  x-hint: an annotation's key is a name of up to 63 letters, digits, -, _ and ., after an optional "domain/"
labelValue:
  type: string
  maxLength: 63
  pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
  x-hint: a label's value has letters and digits, with -, _ or . between them
placeName: {$ref: '#/$defs/labelValue', minLength: 1}
labels:
  type: object
  propertyNames: {$ref: '#/$defs/labelKey'}
  additionalProperties: {$ref: '#/$defs/labelValue'}
image:
  type: string
  pattern: '^[A-Za-z0-9][-A-Za-z0-9._/:@+]*$'
  x-hint: write it as registry/name:tag
instanceType: {$ref: '#/$defs/placeName', x-refers: instance-type}
fleetName: {$ref: '#/$defs/name', maxLength: 63, x-refers: fleet}
arch:
  enum: [amd64, arm64]
  x-aliases: {x86_64: amd64, aarch64: arm64}
level: {enum: [region, dc, zone, rack, host]}
tolerations: {type: array, items: {$ref: '#/$defs/k8s.Toleration'}}
share:
  type: object
  additionalProperties: false
  properties:
    cpu: {$ref: '#/$defs/cpu', description: 'CPUs, such as `500m`.'}
    memory: {$ref: '#/$defs/memory', description: 'Memory, such as `1536Mi`.'}
    disk: {$ref: '#/$defs/disk', description: 'GiB as a number, or a quantity.'}
daemonsets:
  $ref: '#/$defs/share'
  properties:
    pods: {$ref: '#/$defs/count', description: How many of the node's pod slots they take.}

resourceList:
  type: object
  properties:
    cpu: {type: [number, string], format: container-cpu}
    memory: {$ref: '#/$defs/memory'}
    ephemeral-storage: {$ref: '#/$defs/memory'}
    storage: {$ref: '#/$defs/memory'}
  additionalProperties: {type: [string, number], format: quantity}

allow:
  description: '`{rule-id: reason}`: accepts a warning for this def.'
  type: object
  x-fixed: true
  additionalProperties:
    type: string
    pattern: '\S'
    x-not-null: true
    x-hint: say why the warning is acceptable here

pod:
  $ref: '#/$defs/k8s.PodTemplateSpec'
  x-pass-through: true

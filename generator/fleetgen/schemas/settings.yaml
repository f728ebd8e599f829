settings:
  description: A project's settings.
  type: object
  additionalProperties: false
  properties:
    defs:
      type: string
      pattern: '^[^*]*\*[^*]*$|^[^*]+$'
      x-hint: use one * at most, for the module's name
      default: defs/*
      description: Where the defs are. The `*` is the module.
    out: {$ref: '#/$defs/text', default: out, description: Where the output goes.}
    templates: {$ref: '#/$defs/text', default: templates, description: Where your own templates are.}
    external_modules:
      type: array
      items: {$ref: '#/$defs/text'}
      description: Modules that clusters list but other tools deploy.
    workflows:
      type: array
      items: {$ref: '#/$defs/text'}
      description: Folders of GitHub workflows to check against the runners, such as `.github/workflows`.
    external_runners:
      type: array
      items: {$ref: '#/$defs/text'}
      description: Globs of the labels and runner groups that others provide. GitHub's hosted labels are known.
    extra_keys:
      description: >-
        Your own keys: a dotted path, in which `*` is a wildcard, to a JSON Schema or to `true` for
        anything. `false` leaves a built-in key to fleetgen where a pattern would take it.
      type: object
      additionalProperties: false
      properties:
        runner: {$ref: '#/$defs/extraKeys', description: Keys of runners.}
        fleet: {$ref: '#/$defs/extraKeys', description: 'Keys of fleets, their entries and nodepools.'}
        cluster: {$ref: '#/$defs/extraKeys', description: Keys of clusters and their defaults.}
    defaults:
      $ref: '#/$defs/cluster'
      description: Defaults for all clusters, which clusters.yaml overrides. Use it if other tools own that file.
    rules:
      description: '`{rule-id: off, warning or error}`, for the rules that are warnings by default and for `checks`.'
      type: object
      additionalProperties: {enum: ['off', warning, error], x-aliases: {'false': 'off', warn: warning}}
    checks:
      description: Your own rules.
      type: array
      items:
        type: object
        additionalProperties: false
        required: [id, assert, message]
        properties:
          id: {$ref: '#/$defs/name', description: The rule's id in findings.}
          each:
            enum: [runner, fleet, cluster, object]
            default: runner
            description: What it is a check of. An `object` is a rendered Kubernetes object.
          assert: {$ref: '#/$defs/text', description: A Jinja expression over that and `cluster`.}
          message: {$ref: '#/$defs/text', description: What is wrong when it is false.}
          hint: {$ref: '#/$defs/text', description: What to do about it.}
          severity: {enum: [error, warning], default: error, description: Only a warning can be accepted with `allow`.}
    outputs:
      description: Further files to render, from your own templates.
      type: array
      items:
        type: object
        additionalProperties: false
        required: [template, path, each]
        properties:
          template: {$ref: '#/$defs/text', description: The template's name.}
          path: {$ref: '#/$defs/text', description: 'The file under `out/<cluster>/`; a template too.'}
          each: {enum: [runner, fleet, cluster], description: What there is one file for.}
    crds:
      type: array
      items: {$ref: '#/$defs/text'}
      description: CRD files, or folders of them, to check objects against in place of the built-in versions.
    label_domain:
      $ref: '#/$defs/objectName'
      default: fleetgen
      description: The prefix of the labels that fleetgen sets.

extraKeys:
  type: object
  additionalProperties: {anyOf: [{type: boolean}, {type: object}]}

# The examples of these rules, as files to lay over the project in rules/examples.yaml.

not-offered:
  defs/m1.yaml: |
    fleet:
      name: m1
      instances:
        - type: m1.large

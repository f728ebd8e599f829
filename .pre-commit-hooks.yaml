# Both hooks check the whole project on every commit: a deleted def would never match `files`.
# The subcommand is in `entry`, because a user's `args`, such as [-C, fleet], replace a hook's own.

- id: fleetgen-validate
  name: fleetgen validate
  description: Refuse a fleet that could not run.
  entry: fleetgen validate
  language: python
  always_run: true
  pass_filenames: false

- id: fleetgen-check
  name: fleetgen generate --check
  description: Refuse a fleet that could not run, or whose committed output is out of date.
  entry: fleetgen generate --check
  language: python
  always_run: true
  pass_filenames: false

# The hooks check everything on every commit: a deleted file would never match `files`.
# The subcommand is in `entry`, because a user's `args`, such as [-C, fleet], replace a hook's own.

- id: fleetgen-validate
  name: fleetgen validate
  description: Refuse runners that could not run.
  entry: fleetgen validate
  language: python
  always_run: true
  pass_filenames: false

- id: fleetgen-check
  name: fleetgen generate --check
  description: Refuse runners that could not run, or whose committed output is out of date.
  entry: fleetgen generate --check
  language: python
  always_run: true
  pass_filenames: false

- id: fleetgen-lint
  name: fleetgen lint
  description: Check ARC values, Applications, HelmReleases and NodePools, with no fleetgen project.
  entry: fleetgen lint
  language: python
  always_run: true
  pass_filenames: false

# yaml-language-server: $schema=.fleetgen/settings.schema.json

defs: defs/*  # the * is the module
out: out

# Keys of your own, for your templates and checks. Run `fleetgen init` again to tell your editor.
# extra_keys:
#   runner:
#     team: {type: string, description: Who owns this shape.}

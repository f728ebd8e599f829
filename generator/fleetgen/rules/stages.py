"""The rules that the stages report by themselves, or that several families share."""

from fleetgen.rules.registry import ERROR, WARNING, declare

_ERRORS = {
    "yaml-syntax": """The file is not YAML: a tab, an open quote, a merge conflict, an unknown encoding.

        Fix the line that is named. Files may be UTF-8, or UTF-16 with a byte-order mark.""",
    "unreadable-file": """A file or folder of the project cannot be read, or a link to one leads nowhere.

        Fix its permissions, or restore what is missing. To go on without it would uninstall what it defines.""",
    "duplicate-key": """A mapping has one key twice. Most YAML readers silently keep the last.

        Keep one. Several defs in one file need `---` between them.""",
    "unknown-key": """A key that nothing reads. Pod templates and chart values are checked key by key too.

        Correct its spelling or indentation. Declare a site's own key under `extra_keys`.""",
    "missing-key": """A key that is required, by itself or by another setting, is not set.

        Set it. A value per cluster always needs a `default`.""",
    "invalid-value": """A value has the wrong type or range, is ambiguous, or contradicts the hardware.

        Write one of the forms that the hint offers.""",
    "plain-credential": """A token, a password or a private key is written in a file. Its value is never printed.

        Revoke it, put the new one in a Secret, and name only the Secret. Accepting another rule never hides this.""",
    "input-limit": """A file, value or template is past one of the limits that keep a run short and small.

        Split or simplify the input. The limits cannot be raised.""",
    "unknown-cluster": """A value per cluster names no cluster, so the cluster meant would get the default.

        Correct the id. `fleetgen rename-cluster` renames a cluster in every file.""",
    "unknown-module": """A cluster lists a module that has no folder, or no defs in it.

        Correct the name, restore the defs, or list it under `external_modules` if another tool deploys it.""",
    "unknown-instance-type": """Neither the catalogue nor a `machine` def has this instance type.

        Correct the name, or describe the hardware in a `machine` def.""",
    "unknown-fleet": """No def of the project defines this fleet.

        Correct the name or define the fleet. A runner's default fleet is its instance family.""",
    "invalid-tpu-topology": """GKE does not offer this topology for the machine type.

        Choose one of the nearest, which the hint lists.""",
    "template-error": """A site's template or check fails, or puts an expression inside a scalar.

        Fix the line. An expression is a whole scalar: write `{{ "ci-" ~ name }}`, without quotes around it.""",
    "invalid-output": """What a template rendered would be refused, or has a smaller size or other caps than its def.

        Fix the template. Set sizes and caps in the def, and add containers with `pod`. Its checks are those of
        `invalid-value`, `missing-key` and `unknown-key`.""",
    "stale-output": """A file in `out/` is changed, missing or left over, or another's file is in its way.

        Run `fleetgen generate` and commit the result. Move a file of your own out of the way.""",
    "first-job-fails": """The objects deploy and their pods schedule, but a runner cannot start, or cannot run its
        first job.

        Follow the hint. Most of these come from a user, a permission or a version that does not suit the image.""",
    "chart-ignores": """The chart or the container hook would accept a value, and then drop or garble it.

        Follow the hint: each trap has its own way round.""",
}
_WARNINGS = {
    "ambiguous-key": """A pattern under `extra_keys` covers a key that a later version of fleetgen has too. The key
        stays yours, so the built-in one has no effect. For the keys of version 2 this is an error, as a project may
        already mean either.

        Declare the key by its name under `extra_keys`: as `true` if it is yours, and as `false` if you mean
        fleetgen's.""",
    "empty-file": """A file of the project has nothing in it, as a failed save or copy leaves it. Whatever it
        defined would go away.

        Restore or delete it. To keep a file empty on purpose, leave a comment in it. If `generate` would also
        remove something, this is an error, whatever `rules` says.""",
    "ignored-file": """A file is not read, and its name looks like a mistake: `x.yaml.txt`, `x.ymal`,
        `fleetgen.yml`. For `lint`, an object is not read, and its `kind` or `apiVersion` looks like one.

        Correct it, or add `.disabled` to the file's name. If `generate` would also remove something, this is an
        error, whatever `rules` says.""",
    "not-read": """For `lint`, a file seems to install runners, and none was found in it. If you named the file,
        this is an error.

        Name the values that Helm gets, or what `helm template` prints.""",
    "not-checked": """A check needs something that fleetgen lacks: a NUMA layout, how much of a resource a machine
        has, a document, or whether a feature gate is on.

        Give the figure in a `machine` def, or accept the warning with `allow`.""",
    "no-requests": """A runner asks for no CPU and no memory where its node is chosen by those, or it has GPUs and asks
        for no memory.

        Request what a job needs.""",
    "leads-nowhere": """Something is written that has no effect, or not the one that it seems to have: a volume that
        nothing mounts, a socket that is not shared, a variable that is misspelt or not expanded.

        Follow the hint, or remove it.""",
    "first-job-may-fail": """A first job fails, unless something that fleetgen cannot see helps: a Role, the image,
        or the kind of volume.

        Follow the hint, or accept it with `allow` once a job has run.""",
}
CHECKS = {
    "chart-ignores": """emptied-by-flux lost-hook-template not-passed-on values-are-hidden""",
    "broken-reference": """depends-on missing-input path source""",
    "leads-nowhere": """not-substituted""",
    "does-not-fit": """limit-range quota""",
    "duplicate-name": """built-twice inventory machine policy rendered-twice shares-a-name site-output""",
    "invalid-value": """api-server chart-source chart-values clusters-file def-file existing inventory lacks-a-pool
        lacks-a-release limit-range link-scan location lost-values machine node-settings object
        parsl-config parsl-settings path pod-controller policy post-renderer ray-cluster runner script
        settings-file site-output trace unfilled-placeholder user-data workflow""",
    "missing-key": """arc-settings clusters-file containers def-file dependency engine-settings inventory link-scan
        location machine object parsl-settings pod-controller runner trace work-volume""",
    "not-checked": """incomplete-pod job-pod live-cluster newer-field newer-value uncounted-object unknown-placing
        unmodelled-pool workflow""",
    "unknown-key": """api-server trace value-as-a-field""",
    "yaml-syntax": """encoding""",
}
"""The checks that are part of a stage, which cannot go on without them. A test holds this to the code."""

for _severity, _rules in ((ERROR, _ERRORS), (WARNING, _WARNINGS)):
    for _name, _text in _rules.items():
        declare(_name, _severity, _text)
declare(
    "missing-in-cluster",
    ERROR,
    """The cluster lacks something that the output names and does not create: a namespace, Secret, ServiceAccount,
    ConfigMap, volume claim, class or CRD.

    Create it, or correct the name.""",
    needs_cluster=True,
)

declare(
    "cluster-refuses",
    ERROR,
    """The API server refuses a dry run of an object or a pod: by its validation, Pod Security, a quota or a policy.

    Change what the server's message names, or ask the cluster's owners to allow it.""",
    needs_cluster=True,
)

declare(
    "cluster-warns",
    WARNING,
    """A pod may not start as the cluster is now: a quota is used up, or a pull secret is missing.

    Raise the quota, or create the Secret. If jobs may wait, or the image is public, accept the warning.""",
    needs_cluster=True,
)

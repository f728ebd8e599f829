"""The runner's ServiceAccount, and the bindings that are meant for it or for the controller."""

from collections.abc import Iterator

from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.scale_set import RunnerPod, ScaleSets
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.rbac import allows, bindings_of, bound_accounts, rules_of
from fleetgen.kubernetes.shown import SERVICE_ACCOUNT, Shown
from fleetgen.model.finding import Finding, Related
from fleetgen.model.regex import regex
from fleetgen.model.text import listed, suggestion
from fleetgen.rules.registry import PEDANTIC, WARNING, finding, rule

_OF_THE_HOOK = {
    "pods": ("get", "list", "create", "delete"),
    "pods/exec": ("get", "create"),
    "pods/log": ("get", "list", "watch"),
}
"""What each version of the hook needs for any job. It needs Secrets only for a private image or a container action."""
_OF_A_CHART = regex(r".*gha-rs-(controller|no-permission|kube-mode)")
_THE_CHARTS_BINDING = "-gha-rs-manager"
"""Its subject is checked as the scale set's controllerServiceAccount."""
_NAMING_AN_ACCOUNT = (("template", "spec", "serviceAccountName"), ("controllerServiceAccount", "name"))


@rule("first-job-may-fail", on=RunnerPod)
def hook_has_no_role(pod: RunnerPod) -> Iterator[Finding]:
    """Where jobs need no container, they may never start the hook."""
    account = pod.scale_set.values["template"]["spec"]["serviceAccountName"]
    if pod.mode not in HOOK_MODES or not account.data:
        return
    every, required = pod.store.shown(), pod.runner_container.variable("ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER")
    bindings = bindings_of(every, str(account.data), pod.scale_set.namespace)
    if (rules := rules_of(every, bindings)) is None:
        return
    lacking = [name for name, verbs in _OF_THE_HOOK.items() if not all(allows(rules, verb, name) for verb in verbs)]
    if lacking:
        has = f"its own Role lacks rights on {listed(lacking)}" if bindings else "it has none of its own"
        yield finding(
            f"the chart gives {account.data} no Role, and {has}, so the hook cannot create the job pod",
            at=account.at(),
            related=[Related(binding.name.at(), "its binding") for binding in bindings[:2]],
            hint="name the account on the job pod instead; or give it a Role of your own, and accept this with allow",
            hint_without_defs="remove serviceAccountName, or give this account a Role like the chart's own",
            severity=PEDANTIC if required and required.value == "false" and not pod.scale_set.runner else WARNING,
        )


@rule("broken-reference", on=ScaleSets)
def binds_no_account(scale_sets: ScaleSets) -> Iterator[Finding]:
    """Such a binding gives no rights to anyone."""
    each, store = scale_sets.each, scale_sets.store
    if not (each and store.shown()) or any(one.stated_name is None or one.may_be_incomplete for one in each):
        return
    controllers = [controller.account for scale_set in each for controller in scale_set.controllers]
    made = {
        *(created.name for scale_set in each for created in scale_set.creates()),
        *(account.value for account in controllers if account),
        *(str(shown.name.data) for shown in store.shown() if shown.kind == SERVICE_ACCOUNT),
        "default",
    }
    used = {str(scale_set.values.get(*path)) for scale_set in each for path in _NAMING_AN_ACCOUNT}
    if any(map(is_unknown, made | used)):
        return

    def is_meant_for_them(binding: Shown, subject: Fragment) -> bool:
        if of_a_chart := _OF_A_CHART.fullmatch(str(subject.get("name"))):
            return of_a_chart[1] != "controller" or (bool(controllers) and all(controllers))
        beside = (one.namespace for one in each if store.are_together(one.release.holder, binding.root))
        return subject.get("name") not in used and subject.get("namespace") in beside

    for binding, subject in bound_accounts(store.shown()):
        name = str(subject.get("name"))
        if name in made or is_unknown(name) or binding.obstacle or binding.name.data.endswith(_THE_CHARTS_BINDING):
            continue
        if is_meant_for_them(binding, subject):
            yield finding(
                f"this binds the ServiceAccount {name}, which no release and no file makes",
                at=subject.at("name"),
                hint=suggestion(name, made, "create it, and name it as the runner pod's serviceAccountName"),
            )

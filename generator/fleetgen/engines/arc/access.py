"""What the jobs of a scale set can reach."""

from collections.abc import Iterator

from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.scale_set import APP_KEYS, RunnerPod
from fleetgen.engines.arc.settings import HOOK_MODES, is_repository
from fleetgen.kubernetes.grants import Credential, account_of, caches_of, grants_of
from fleetgen.kubernetes.shown import NETWORK_POLICIES
from fleetgen.model.access import Access, Grant, Granted, Trust

_REQUIRED = "ACTIONS_RUNNER_REQUIRE_JOB_CONTAINER"


def needs_a_container(pod: RunnerPod) -> bool:
    required = pod.runner_container.variable(_REQUIRED)
    return required is not None and str(required.value).lower() in ("true", "1")


def access_of(pod: RunnerPod) -> Access:
    scale_set, runner = pod.scale_set, pod.scale_set.runner
    namespace = None if is_unknown(scale_set.namespace) else scale_set.namespace
    stated = runner.source.get("trust") if runner else None
    pods = [pod.template.source, *([pod.job_template] if pod.job_template else [])]
    policies = (shown for shown in pod.store.shown() if shown.kind in NETWORK_POLICIES)
    return Access(
        trust=Trust(stated) if stated else None,
        namespace=namespace,
        grants=tuple(_grants(pod, namespace)),
        caches=tuple(cache for root in pods for cache in caches_of(root)),
        is_in_the_default_group=scale_set.group.lower() == "default" and not is_repository(scale_set.url),
        lacks_a_network_policy=not any(policy.may_be_in(namespace) for policy in policies),
    )


def _grants(pod: RunnerPod, namespace: str | None) -> Iterator[Grant]:
    """With a hook, steps run in the job pod. Those of a job without a container run in the runner's, if they may."""
    has_a_hook = pod.mode in HOOK_MODES
    credential = Credential(pod.scale_set.values.get("githubConfigSecret"), ("github_token", APP_KEYS[-1]))
    has_steps, shown = not (has_a_hook and needs_a_container(pod)), pod.store.shown()
    yield from grants_of(pod.template.source, "runner" if has_steps else None, credential)
    accounts = [account_of(pod.job_template, namespace, shown, has_steps=True) if pod.job_template else None]
    if pod.job_template:
        yield from grants_of(pod.job_template, "job", credential)
    if pod.template.spec.get("serviceAccountName"):
        accounts.append(account_of(pod.template.source, namespace, shown, has_steps=has_steps))
    elif has_a_hook:
        required, runner = pod.runner_container.variable(_REQUIRED), pod.scale_set.runner
        mode = runner.owner if runner else pod.scale_set.mode.origin
        yield Grant(
            Granted.RIGHTS,
            "a token that may read every Secret of the namespace, GitHub's credential among them, and enter its pods",
            required.source.at("name") if has_steps and required else mode,
            has_steps and pod.template.mounts_token.value is not False,
            f"remove {_REQUIRED}, so that steps run only in the job pod, away from the secrets",
        )
    yield from filter(None, accounts)

"""A scale set, which is one release of ARC's chart, and its pods: what ARC's own rules check."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from fleetgen.delivery.release import ConfigMaps, Installation
from fleetgen.documents.document import Fragment
from fleetgen.documents.unknowns import is_unknown
from fleetgen.engines.arc.controller import Controller
from fleetgen.engines.arc.hook import JOB
from fleetgen.engines.arc.settings import HOOK_MODES
from fleetgen.kubernetes.pod_template import Container, PodTemplate
from fleetgen.kubernetes.references import ObjectName, Reference, named
from fleetgen.kubernetes.shown import CONFIG_MAP, NAMESPACE, SECRET, SERVICE_ACCOUNT
from fleetgen.kubernetes.store import ObjectStore
from fleetgen.model.finding import Origin, Sourced, Subject
from fleetgen.model.pod import PodShape
from fleetgen.model.resources import Resources
from fleetgen.model.version import Version, parse_version
from fleetgen.project.runner import Runner

REQUIRED = ("githubConfigUrl", "githubConfigSecret")
APP_KEYS = ("github_app_id", "github_app_installation_id", "github_app_private_key")


class ScaleSet(Installation, frozen=True, eq=False, dict=True):
    runner: Runner | None = None
    """The def that it comes from."""
    controllers: Sequence[Controller] = ()
    """Those that may be its own, the likeliest first."""

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.runner.owners if self.runner else ()

    @cached_property
    def values(self) -> Fragment:
        return self.release.values

    @property
    def name(self) -> str:
        return str(self.values.get("runnerScaleSetName") or self.release.name)

    @cached_property
    def stated_name(self) -> Sourced[str] | None:
        written = self.values["runnerScaleSetName"]
        where = written if written.data else self.release.named_at
        return None if where is None or is_unknown(self.name) else Sourced(self.name, where)

    @cached_property
    def namespace(self) -> str | None:
        namespace = self.values.get("namespaceOverride") or self.release.namespace.data
        return None if namespace is None else str(namespace)

    @cached_property
    def pod_namespace(self) -> str:
        return "default" if not self.namespace or is_unknown(self.namespace) else self.namespace

    @property
    def listener_namespace(self) -> str | None:
        """It is the controller's."""
        stated = self.values.get("controllerServiceAccount", "namespace")
        return next((one.namespace for one in self.controllers if one.namespace), stated and str(stated))

    @property
    def url(self) -> str:
        """As GitHub compares it. Empty if there is none."""
        return str(self.values.get("githubConfigUrl", default="")).rstrip("/").lower()

    @property
    def group(self) -> str:
        return str(self.values.get("runnerGroup") or "default")

    @property
    def labels(self) -> list[str]:
        """Those beside its name."""
        return [str(label.data) for label in self.values["scaleSetLabels"]]

    @cached_property
    def mode(self) -> Sourced[str | None]:
        written = self.values["containerMode"]["type"]
        return Sourced(written.data if written.data in ("dind", *HOOK_MODES) else None, written)

    @cached_property
    def chart_version(self) -> Version | None:
        return parse_version(str(self.release.version.data))

    @cached_property
    def may_be_incomplete(self) -> bool:
        """Whether any value that is absent may come from elsewhere. Helm never merges lists, though."""
        is_a_part = self.release.is_last_resort and "githubConfigUrl" not in self.values.entries()
        fields = self.values.get("template", "spec")
        is_vague = self.runner is None and isinstance(fields, dict) and any(map(is_unknown, fields.values()))
        return self.release.may_be_changed or is_a_part or is_vague

    @property
    def unknown_paths(self) -> list[str]:
        lacking = [key for key in REQUIRED if self.release.may_get(key) and not self.values.get(key)]
        return [*super().unknown_paths, *lacking]

    def mounted(self, config_maps: ConfigMaps) -> list[Fragment]:
        """One of them may be the template of the job pods."""
        volumes = self.values["template"]["spec"]["volumes"]
        names = (str(name) for volume in volumes if (name := volume.get("configMap", "name")))
        return [root for name in dict.fromkeys(names) for root in config_maps.get(name, ())]

    @property
    def kinds(self) -> dict[tuple[str, str], Fragment]:
        return {("actions.github.com/v1alpha1", "AutoscalingRunnerSet"): self.release.version}

    def references(self) -> Iterator[Reference]:
        values, namespace = self.values, self.pod_namespace
        yield from named(NAMESPACE, values["namespaceOverride"] or self.release.namespace)
        controller = values["controllerServiceAccount"]
        yield from named(NAMESPACE, controller["namespace"])
        yield from named(SERVICE_ACCOUNT, controller["name"], str(controller.get("namespace", default="")))
        if not values["keyVault"]:  # with a vault, these are names of its entries
            secret = values["githubConfigSecret"]
            own = named(SECRET, secret, namespace) if isinstance(secret.data, str) else ()
            yield from (reference._replace(key_sets=(["github_token"], APP_KEYS)) for reference in own)
            for scheme in ("http", "https"):
                yield from named(SECRET, values["proxy"][scheme]["credentialSecretRef"], namespace)
        certificate = values["githubServerTLS"]["certificateFrom"]["configMapKeyRef"]
        yield from named(CONFIG_MAP, certificate["name"], namespace, certificate["key"])

    def needed_by_its_tool(self) -> Iterator[Reference]:
        for release in (self.release, *(controller.installed for controller in self.controllers)):
            if release:
                yield from release.references()

    def creates(self) -> Iterator[ObjectName]:
        values, namespace = self.values, self.pod_namespace
        if not values.get("template", "spec", "serviceAccountName"):
            base = f"{self.name}-gha-rs"[:63].removesuffix("-").replace("_", "-")
            purpose = "kube-mode" if self.mode.value in HOOK_MODES else "no-permission"
            yield ObjectName(SERVICE_ACCOUNT, f"{base}-{purpose}", namespace)


class ScaleSets(Subject, Struct, frozen=True, eq=False):
    """Those of one cluster."""

    each: list[ScaleSet]
    store: ObjectStore

    @property
    def are_all_installed(self) -> bool:
        """In a repository, bare values and files in different folders may be alternatives."""
        return self.store.is_whole


class WrittenPod(Subject, Struct, frozen=True, eq=False):
    """A pod template, before the chart or the hook completes it."""

    template: PodTemplate
    mode: str | None
    runner_pod: PodTemplate | None = None
    """Set if this is the template of a job pod. It is the runner pod whose hook reads the template."""

    @property
    def main(self) -> str:
        return JOB if self.runner_pod else "runner"


class RunnerPod(Subject, Struct, frozen=True, kw_only=True, eq=False):
    """The runner pod as the chart completes it. It has a container called `runner`."""

    template: PodTemplate
    scale_set: ScaleSet
    has_sized_jobs: bool
    """Whether the hook's template gives any requests to job pods that are bound to the runner's node."""
    job: PodShape | None
    """None if there is no hook, or if its template is not known."""
    job_template: Fragment | None
    """That pod as the hook makes it."""
    store: ObjectStore

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.scale_set.owners

    @property
    def runner_container(self) -> Container:
        container = self.template.container("runner")
        assert container
        return container

    @property
    def mode(self) -> str | None:
        return self.scale_set.mode.value


class UnlimitedContainer(Subject, Struct, frozen=True, kw_only=True, eq=False):
    """A container that does a job's work, and gets its missing limits from the LimitRange for job pods."""

    role: str
    requests: Resources
    defaults: dict[str, str]
    """The limits that it gets."""
    origin: Origin
    remedy: str
    """How to give it limits."""
    is_for_other_scale_sets: bool
    """Whether the LimitRange is there for the sake of other scale sets."""
    scale_set: ScaleSet

    @property
    def owners(self) -> tuple[Origin, ...]:
        return self.scale_set.owners

    @property
    def exceeded(self) -> list[str]:
        """The resources whose request is above the limit that the container gets."""
        return [name for name in self.defaults if self.requests[name] > Resources.of(self.defaults)[name]]

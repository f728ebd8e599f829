"""A `runner` def in one cluster."""

from fleetgen.documents.node import FAULT, YamlNode
from fleetgen.hardware.affinity import auto_affinity
from fleetgen.hardware.fit import fit, room
from fleetgen.model.machine import Demand, Fit
from fleetgen.model.resources import PODS, Resources, running_containers
from fleetgen.project.engines import Affinity, ParslExecutor, Pod
from fleetgen.project.load.inputs import Definition
from fleetgen.project.pool import Pool
from fleetgen.project.resolve.arc import resolve_scale_set
from fleetgen.project.resolve.context import ClusterContext, InventoryNodes, SkippedError
from fleetgen.project.resolve.draft import Draft, draft
from fleetgen.project.resolve.layers import layered, only
from fleetgen.project.resolve.link_scan import resolve_link_scan
from fleetgen.project.resolve.nodes import bare_node, managed_node
from fleetgen.project.resolve.parsl import resolve_parsl
from fleetgen.project.resolve.pods import demand_of
from fleetgen.project.resolve.ray import resolve_ray
from fleetgen.project.runner import Caps, Runner

# With a fault in one of these, the runner's size and nodes are still known and worth checking.
_DISPENSABLE = {"min_runners", "max_runners", "env", "allow", "selector", "runner_group", "scheduler_name"}


def resolve_runner(site: ClusterContext, definition: Definition) -> Runner:
    module = definition.module.name
    picked = site.shared.pick(definition, site.id)
    written = _without_faults(picked)
    shape = draft(site, module, written, _source(site, module, written))
    engine, env = shape.source.get("engine"), shape.source.get("env", default={})
    affinity = _affinity(shape)
    stock = site.stock(shape.machine.name, shape.location)
    link_scan = resolve_link_scan(shape, stock.places if stock and stock.named else ())

    scale_set = ray = parsl = pod = side_pod = None
    asked = Resources.of(shape.size.as_requests())
    demand = Demand({"asked": asked}, asked + {PODS: 1})
    if engine == "arc":
        scale_set, demand, side_pod = resolve_scale_set(shape)
        placed_job = scale_set.job_pod if scale_set.mode == "kubernetes-novolume" else None
        pod = placed_job or scale_set.runner_pod
    elif engine == "ray":
        ray, pod, side_pod = resolve_ray(shape)
        demand = demand_of(shape.size, pod)
    elif engine == "parsl":
        parsl = resolve_parsl(shape, affinity, env)
    elif link_scan:
        pod, demand = link_scan.pod, link_scan.demand

    pool, found = _own_nodes(shape, demand, pod, parsl)
    if found and found.count > 1 and (reason := _needs_a_node_to_itself(pod, parsl)):
        found = Fit(found.node, found.counts | {reason: 1})
    return Runner(
        name=shape.name,
        module=module,
        engine=engine,
        machine=shape.machine,
        size=shape.size,
        slice=shape.slice,
        fleet=shape.fleet,
        release=shape.release,
        pools=shape.pools,
        pool=pool,
        excluded=shape.excluded,
        demand=demand,
        fit=found,
        caps=_caps(shape, stock, found),
        location=shape.location,
        places=stock.places if stock else (),
        env=env,
        affinity=affinity,
        pod=pod,
        side_pod=side_pod,
        scale_set=scale_set,
        ray=ray,
        parsl=parsl,
        link_scan=link_scan,
        written=written,
        source=shape.source,
        settings=shape.settings,
        sound=written is picked,
    )


def _own_nodes(
    shape: Draft, demand: Demand, pod: Pod | None, parsl: ParslExecutor | None
) -> tuple[Pool | None, Fit | None]:
    """Of several pools of the runner's type, the one that suits it best."""
    if not shape.fleet:
        outside = parsl and parsl.provider != "kubernetes"
        return None, fit(demand, bare_node(shape.machine) if outside else managed_node(shape.machine, shape.settings))
    fits = [(pool, fit(demand, pool.node)) for pool in shape.pools if pool.instance_type == shape.machine.name]
    if len(fits) > 1:
        fits.sort(key=lambda pair: (bool(pod and any(pair[0].marks.mismatches(pod.spec))), -pair[1].count))
    return fits[0] if fits else (None, None)


def _needs_a_node_to_itself(pod: Pod | None, parsl: ParslExecutor | None) -> str | None:
    if parsl and parsl.provider_args.get("exclusive"):
        return "exclusive"
    ports = (port for container in running_containers(pod.spec if pod else {}) for port in container.get("ports", ()))
    return "hostPort" if pod and any(port.get("hostPort") or pod.spec.get("hostNetwork") for port in ports) else None


def _without_faults(node: YamlNode) -> YamlNode:
    if not node.has_fault():
        return node
    faulty = {key for key, child in node.entries().items() if child.has_fault()}
    if node.value is FAULT or not all(key in _DISPENSABLE or node.value[key].extra for key in faulty):
        raise SkippedError
    return node.holding({key: child for key, child in node.value.items() if key not in faulty})


def _source(site: ClusterContext, module: str, written: YamlNode) -> YamlNode:
    """The def over what its engine inherits from the cluster."""
    settings = site.module_sources[module]
    engine = written.get("engine", default="arc")
    if engine == "arc":
        inherited = only(settings.child("arc-runners"), "runner_group", "scheduler_name", "container_mode")
    else:
        inherited = only(settings, engine)
    built_in = only(site.shared.defaults("runner"), "engine", "gpu", "min_runners", "max_runners")
    scan = written.child("link_scan")
    if scan is None or scan.value is False:
        return layered(built_in, inherited, written)
    as_block = written.holding(written.value | {"link_scan": scan.holding(scan.entries())})
    return layered(built_in, inherited, only(settings, "link_scan"), as_block)


def _affinity(shape: Draft) -> Affinity | None:
    count = shape.size.accelerators
    if masks := shape.source.get("accelerator_cpu_mask"):
        key, sets = "accelerator_cpu_mask", masks.sets
    elif shape.source.get("accelerator_cpus") == "auto":
        shares = auto_affinity(shape.machine)
        known = all(index in shares for index in range(count))
        return Affinity("accelerator_cpus", True, (), tuple(shares[index] for index in range(count) if known))
    elif lists := shape.source.get("accelerator_cpus"):
        key, sets = "accelerator_cpus", tuple(lists)
    else:
        return None
    return Affinity(key, False, sets, tuple(sets[index % len(sets)] for index in range(count)))


def _caps(shape: Draft, stock: InventoryNodes | None, found: Fit | None) -> Caps:
    asked = shape.source.get("max_runners")
    holds = None
    if stock:
        pods = room(stock.places, shape.location, found.count if found else 0)
        holds = pods // (shape.slice.hosts if shape.slice else 1)
    if shape.settings.get("pause_runners") or shape.excluded:
        return Caps(0, 0, asked, holds, "exclude_regions" if shape.excluded else "pause_runners")
    cap = {"auto": holds, "unlimited": None}.get(asked, asked)
    return Caps(shape.source.get("min_runners"), cap, asked, holds)

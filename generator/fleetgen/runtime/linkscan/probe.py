"""Sends data both ways over a batch of links, checks it and times it. Only this file imports JAX."""
# mypy: allow-untyped-calls, no-warn-return-any

import os
import random
import signal
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from .geometry import Batch, Chip, devices_by_chip
from .settings import REHEARSAL_SECONDS, Settings

if not hasattr(jax, "shard_map"):
    raise ImportError(f"its JAX is {jax.__version__}, which is too old")

AXIS = "chips"
REPEATS = 4  # the fastest counts: the first also waits for the last host to begin


def connect(settings: Settings, port: int) -> dict[Chip, Any]:
    """Starts JAX, and returns one device for each chip of all the hosts."""
    chips = settings.fabric.chips()
    if settings.backend == "cpu":
        configure: Callable[[str, object], None] = jax.config.update
        configure("jax_num_cpu_devices", len(chips) // settings.hosts)
        configure("jax_cpu_collectives_implementation", "gloo")
    if settings.hosts > 1:
        jax.distributed.initialize(
            f"{settings.leader}:{port}",
            num_processes=settings.hosts,
            process_id=settings.host_index,
            cluster_detection_method="deactivate",
            coordinator_bind_address=f"127.0.0.1:{port}" if settings.on_loopback else None,
            initialization_timeout=int(settings.startup_deadline) + 1,
        )
    devices = sorted(jax.devices(settings.backend), key=lambda device: (device.process_index, device.id))
    if settings.backend == "tpu":
        return devices_by_chip(devices, axes=len(chips[0]))
    if settings.backend == "gpu":
        chips = [(index,) for index in range(len(devices))]
    return dict(zip(chips, devices, strict=True))


class Probe:
    def __init__(self, devices: dict[Chip, Any], settings: Settings) -> None:
        self.chips = list(devices)
        local = set(jax.local_devices(backend=settings.backend))
        self.local_kinds = {chip: str(one.device_kind) for chip, one in devices.items() if one in local}
        self._rank = {chip: rank for rank, chip in enumerate(devices)}
        self._mesh = Mesh(list(devices.values()), (AXIS,))
        self._sharding = NamedSharding(self._mesh, PartitionSpec(AXIS))
        self._words = settings.payload_bytes // 4
        self._faults = settings.faults()
        self._shortest = REHEARSAL_SECONDS if settings.backend == "cpu" else 0.0
        self._random = random.Random(0)  # every host draws the same seeds
        seeds = self._spread([0] * len(devices))
        self._fill = self._compiled(self._pattern, seeds)
        self._sent = self._fill(seeds)
        self._differs = self._compiled(
            lambda data, seed: jnp.any(data != self._pattern(seed), keepdims=True), self._sent, seeds
        )
        # Each chip sends to itself, so that the collectives are set up on the start-up's time.
        self.compile(tuple((chip, chip) for chip in self.chips))
        self.run()

    def compile(self, batch: Batch) -> None:
        """Everything that can be done without touching a link."""
        rank = self._rank
        self._sender = {rank[a]: rank[b] for link in batch for a, b in (link, link[::-1])}
        faults = {rank[link[0]]: self._faults[link] for link in batch if link in self._faults}

        def exchange(data: jax.Array) -> Any:
            if faults:
                flip = jax.pure_callback(
                    lambda at: _inject(faults.get(int(at))),
                    jax.ShapeDtypeStruct((), bool),
                    jax.lax.axis_index(AXIS),
                )
                data = data.at[-1].set(data[-1] ^ flip)
            return jax.lax.ppermute(data, AXIS, [(source, target) for target, source in self._sender.items()])

        self._exchange = self._compiled(exchange, self._sent)
        # New data for each probe and chip, so that neither a stale buffer nor the wrong sender can pass.
        seeds = [self._random.getrandbits(32) for _ in self.chips]
        self._sent = self._fill(self._spread(seeds)).block_until_ready()
        self._expected = self._spread([seeds[self._sender.get(at, at)] for at in range(len(seeds))])

    def run(self) -> tuple[float, list[Chip]]:
        """The seconds that one exchange took, and this host's chips that received wrong data."""
        times, wrong = [], set()
        for _ in range(REPEATS):
            began = time.perf_counter()
            received = self._exchange(self._sent).block_until_ready()
            times.append(time.perf_counter() - began)
            shards = self._differs(received, self._expected).addressable_shards
            wrong |= {shard.index[0].start or 0 for shard in shards if shard.data.item()}
        return max(min(times), self._shortest), [self.chips[at] for at in wrong if at in self._sender]

    def _pattern(self, seed: jax.Array) -> jax.Array:
        """Noise that exercises every bit, and that the receiver can make again from the seed."""
        words = (jnp.arange(self._words, dtype=jnp.uint32) + seed) * jnp.uint32(0x9E3779B1)
        return words ^ (words >> 15)

    def _spread(self, values: list[int]) -> jax.Array:
        whole = jax.device_get(jnp.array(values, jnp.uint32))
        return jax.make_array_from_callback(whole.shape, self._sharding, whole.__getitem__)

    def _compiled(self, on_each_chip: Callable[..., Any], *examples: jax.Array) -> Any:
        spec = PartitionSpec(AXIS)
        mapped = jax.shard_map(on_each_chip, mesh=self._mesh, in_specs=spec, out_specs=spec)
        return jax.jit(mapped).lower(*examples).compile()


def _inject(fault: str | None) -> bool:
    """Acts out an injected fault inside the running program. True flips one bit."""
    if fault == "hang":
        threading.Event().wait()
    elif fault == "slow":
        time.sleep(4 * REHEARSAL_SECONDS)
    elif fault == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return fault == "corrupt"

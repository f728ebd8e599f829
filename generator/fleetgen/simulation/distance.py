"""How far apart places are, and what a message between them costs."""

import math
from collections.abc import Collection
from random import Random

from msgspec import Struct

from fleetgen.model.location import LEVELS, Place
from fleetgen.project.cluster import Cluster

SAME = "same"
# Those of Monarch's simulator. They are not measurements.
_DEFAULT_SECONDS = {"region": (0.5, 1.0), "dc": (0.05, 0.1), "zone": (0.005, 0.01)}
_BETA_MEAN, _BETA_VARIANCE = 2 / 3, 1 / 18
_MOST_DRAWS = 32


def widest_distance(places: Collection[Place]) -> str:
    """The first level at which any two of the places differ. Accelerators of one host are in the same place."""
    return next((level for level in LEVELS if len({place.name(level) for place in places}) > 1), SAME)


class Latency(Struct, frozen=True):
    """One message takes `least + Beta(2, 1) * (most - least)` seconds."""

    least: float
    most: float
    is_default: bool

    @classmethod
    def across(cls, distance: str, cluster: Cluster) -> "Latency":
        least, most = (_DEFAULT_SECONDS | cluster.latency).get(distance, (0.0, 0.0))
        return cls(least, most, distance not in cluster.latency)

    @property
    def mean(self) -> float:
        return self.least + _BETA_MEAN * (self.most - self.least)

    def total(self, messages: int, random: Random) -> float:
        """The time of so many messages in a row. A long sum is as good as normal, and then takes one draw."""
        if messages <= _MOST_DRAWS:
            draws = sum(random.betavariate(2, 1) for _ in range(messages))
        else:
            draws = random.gauss(messages * _BETA_MEAN, math.sqrt(messages * _BETA_VARIANCE))
        return messages * self.least + draws * (self.most - self.least)

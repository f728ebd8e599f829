"""The cheapest way to divide the runners of a fleet among instance types."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from fleetgen.advising.loads import Load
from fleetgen.advising.options import Movable, Option
from fleetgen.costs.prices import Prices
from fleetgen.model.mappings import grouped
from fleetgen.model.resources import Resources
from fleetgen.project.bill import Purchase

_FOR_A_MOVE = 1.01
"""A change has to save this much to be worth making."""
_FOR_EACH_DOUBLING = 0.001
"""Of two types that cost the same when full, the smaller costs less when it is not."""

Choice = dict[Movable, Option]


class Move(NamedTuple):
    """Runners that get new nodes together, or that only shrink."""

    options: Choice
    purchase: Purchase | None


class Search:
    def __init__(
        self,
        stays: Choice,
        moves: Mapping[Movable, Mapping[str, Option]],
        prices: Mapping[str, Prices],
        load: Load,
    ) -> None:
        self._stays, self._moves, self._prices, self._load = stays, moves, prices, load
        self._divided = cache(self._cheapest_division)
        self._together = cache(self._cheapest_together)

    def best(self, neighbours: Sequence[Movable]) -> Iterator[Move]:
        """It tries every division of each group. Runners of like size are in the same group."""
        in_order, size = sorted(neighbours, key=lambda movable: movable.offer.fit_ratios), self._load.most_together
        for start in range(0, len(in_order), size):
            yield from self._divided(tuple(in_order[start : start + size]))[1]

    def _cheapest_division(self, runners: tuple[Movable, ...]) -> tuple[float, list[Move]]:
        if not runners:
            return 0, []
        first, *others = runners
        divisions = []
        for count in range(len(others), -1, -1):
            for partners in combinations(others, count):
                cost, move = self._together((first, *partners))
                rest, moves = self._divided(tuple(other for other in others if other not in partners))
                divisions.append((cost + rest, [*move, *moves]))
        return min(divisions, key=lambda division: division[0])

    def _cheapest_together(self, runners: tuple[Movable, ...]) -> tuple[float, list[Move]]:
        present = {one: Option(self._stays[one].purchase, one.offer.fit.count, Resources()) for one in runners}
        found: list[tuple[float, list[Move]]] = [(self._cost(present), [])]
        shrunk = {runner: self._stays[runner] for runner in runners}
        if changed := {runner: option for runner, option in shrunk.items() if option.smaller}:
            found.append((self._cost(shrunk) * _FOR_A_MOVE, [Move(changed, None)]))
        for choice in self._worth_trying(runners):
            found.append((self._cost(choice) * _FOR_A_MOVE, [Move(choice, choice[runners[0]].purchase)]))
        return min(found, key=lambda candidate: candidate[0])

    def _worth_trying(self, runners: tuple[Movable, ...]) -> Iterator[Choice]:
        """Leaves out a type if a cheaper one holds as many of each runner."""
        clusters = {cluster for runner in runners for cluster in runner.placements}
        priced = []
        for name in sorted(set.intersection(*(set(self._moves[runner]) for runner in runners))):
            options = [self._moves[runner][name] for runner in runners]
            purchase = max((option.purchase for option in options), key=lambda purchase: purchase.volume or 0)
            if all(self._is_allowed(*pair, purchase) for pair in zip(runners, options, strict=True)):
                priced.append((sum(self._price(cluster, purchase) for cluster in clusters), purchase, options))
        kept: list[list[int]] = []
        for _, purchase, options in sorted(priced, key=lambda row: row[0]):
            counts = [option.per_node for option in options]
            if not any(all(map(int.__ge__, other, counts)) for other in kept):
                kept.append(counts)
                yield {one: option._replace(purchase=purchase) for one, option in zip(runners, options, strict=True)}

    def _is_allowed(self, runner: Movable, option: Option, purchase: Purchase) -> bool:
        new, old = (
            sum(self._price(cluster, nodes) for cluster in runner.placements)
            for nodes in (purchase, self._stays[runner].purchase)
        )
        return self._load.allows(runner, new / option.per_node, old / runner.offer.fit.count)

    def _cost(self, choice: Choice) -> float:
        nodes = grouped(
            ((cluster, option.purchase), (runner, option.per_node))
            for runner, option in choice.items()
            for cluster in runner.placements
        )
        return sum(
            self._price(cluster, purchase)
            * self._load.nodes(cluster, tuple(sharing))
            * (1 + _FOR_EACH_DOUBLING * math.log2(min(count for _, count in sharing)))
            for (cluster, purchase), sharing in nodes.items()
        )

    def _price(self, cluster: str, purchase: Purchase) -> float:
        price = self._prices[cluster].of(purchase)
        return price.node if price else math.inf

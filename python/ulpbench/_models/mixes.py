"""The best mixes of one option for each layer, where both the costs and the effects add up."""

from collections.abc import Sequence

import numpy as np

_EFFECT_STEP = 0.002  # Of mixes whose effects lie within this share of each other, only the cheapest is kept.


class Frontier:
    """The mixes that no other beats in both cost and effect, by rising effect and so by falling cost.

    It is built layer by layer, since a part of a best mix is itself a best mix of its layers.
    """

    def __init__(self, costs: Sequence[Sequence[float]], effects: Sequence[Sequence[float]]) -> None:
        self.costs, self.effects = np.zeros(1), np.zeros(1)
        self._origins = []
        for own_costs, own_effects in zip(costs, effects, strict=True):
            cost, effect = np.add.outer(self.costs, own_costs).ravel(), np.add.outer(self.effects, own_effects).ravel()
            with np.errstate(divide="ignore"):
                step = np.floor(np.log(effect) / _EFFECT_STEP)
            order = np.lexsort((effect, cost, step))
            order = order[np.isfinite(effect[order])]
            cheapest_before = np.minimum.accumulate(np.concatenate(([np.inf], cost[order][:-1])))
            kept = order[cost[order] < cheapest_before]
            self.costs, self.effects = cost[kept], effect[kept]
            self._origins.append((kept.astype(np.int32), len(own_costs)))

    def last_within(self, effect: float) -> int:
        return int(np.searchsorted(self.effects, effect, side="right")) - 1

    def options(self, mix: int) -> list[int]:
        chosen = []
        for kept, count in reversed(self._origins):
            mix, option = divmod(int(kept[mix]), count)
            chosen.append(option)
        return chosen[::-1]

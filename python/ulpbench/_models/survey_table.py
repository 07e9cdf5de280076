"""The result of a survey, and the choice of a mix from it."""

import math
import numbers
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .mixes import Frontier

Row = dict[str, Any]

_MOST_RUNS = 8
_NEAR_ENOUGH = 0.9  # A mix that uses this share of the budget ends the search.


class Choices(dict[str, str]):
    """{a layer's name: variant}, for `use`. A layer that is not named stays as it is.

    kl, output_error  measured by running the model with these choices
    time_us           of all surveyed layers together, or None without a GPU
    bits_per_weight   their mean
    """

    kl: float
    output_error: float
    time_us: float | None
    bits_per_weight: float


class Survey:
    """`rows` has one entry for each layer and variant. The variant None is the layer as PyTorch runs it.

    rel_error         of the layer's result, against fp64
    kl, output_error  predicted for the model's output, if only this layer changes: the mean KL divergence of a row of
                      logits in nats, and the relative error. Over the layers, the KLs add up, and the errors' squares
    time_us           of all the layer's calls, or None without a GPU
    bits_per_weight   with the scales; `weights` is their number
    """

    def __init__(
        self, rows: list[Row], context: dict[str, Any], measure: Callable[[Mapping[str, str]], tuple[float, float]]
    ) -> None:
        self.rows, self.context, self._measure = rows, context, measure
        self.measured: list[Choices] = []
        self.layers: dict[str, dict[str | None, Row]] = {}
        for row in rows:
            self.layers.setdefault(row["layer"], {})[row["variant"]] = row
        self.variants: list[str] = list(dict.fromkeys(row["variant"] for row in rows if row["variant"]))
        self.cost = "time_us" if context["device"] else "bits_per_weight"
        self.effect = "kl" if context["has_logits"] else "output_error"

    def choose(self, *, max_kl: float | None = None, max_error: float | None = None) -> Choices:
        """The fastest mix within the budget, or without a GPU the one with the fewest bits.

        `max_kl` takes the output's last axis for logits. `max_error` is a relative error, for any output. The
        predictions propose mixes, and only one that met the budget in a run of the model is returned. That may be
        the empty one. The figure that was asked for then also leads the printed table and the page.
        """
        if (max_kl is None) == (max_error is None):
            raise TypeError("max_kl: give either that or max_error")
        argument, limit = ("max_kl", max_kl) if max_error is None else ("max_error", max_error)
        if not isinstance(limit, numbers.Real) or isinstance(limit, bool):
            raise TypeError(f"{argument}: expected a number, but got {limit!r}")
        if not float(limit) >= 0:
            raise ValueError(f"{argument}: it must not be negative or NaN, but is {limit}")
        if max_error is None and (shape := self.context["output_shape"])[-1] == 1:
            raise ValueError(
                f"max_kl: the output has the shape {tuple(shape)}, and a single logit has no divergence; "
                "give max_error, or pick the logits with survey's `output`"
            )
        self.effect = "kl" if max_error is None else "output_error"
        frontier, budget = self.frontier(), self._additive(float(limit))

        best, cheapest_met, first_missed, target, margin = None, -1, len(frontier.costs), budget, 1.0
        for _ in range(_MOST_RUNS):
            mix = min(frontier.last_within(target), first_missed - 1)
            if mix <= cheapest_met:
                break
            options = zip(self.layers, frontier.options(mix), strict=True)
            choices = self._measured({name: self.variants[option - 1] for name, option in options if option})
            measured = self._additive(getattr(choices, self.effect))
            if measured <= budget:
                best, cheapest_met = choices, mix
                if measured >= _NEAR_ENOUGH * budget:
                    break
            else:
                first_missed, margin = mix, margin * margin * 0.97
            # Scale the target by how far the prediction was off. After an overflow that is not known.
            ratio = math.inf if measured == 0 else 0.25 if measured == math.inf else budget / measured
            target = math.inf if ratio == math.inf else float(frontier.effects[mix]) * ratio * margin
        self.measured.append(self._measured({}) if best is None else best)
        return self.measured[-1]

    def measure(self, choices: Mapping[str, str] | str) -> Choices:
        """Runs the model with {a surveyed layer's name: a surveyed variant}, or with one variant in all of them."""
        if isinstance(choices, str):
            choices = dict.fromkeys(self.layers, choices)
        if not isinstance(choices, Mapping):
            raise TypeError(f"choices: expected a variant or a dictionary, but got {type(choices).__name__}")
        for name, variant in choices.items():
            if name not in self.layers:
                raise ValueError(f"choices: the survey has no layer named {name!r}")
            if variant not in self.variants:
                raise ValueError(f"choices: {variant!r} is not one of the survey's {', '.join(self.variants)}")
        self.measured.append(self._measured(choices))
        return self.measured[-1]

    def _measured(self, choices: Mapping[str, str]) -> Choices:
        result = Choices(choices)
        result.kl, result.output_error = self._measure(choices) if choices else (0.0, 0.0)
        total = self.predicted(choices)
        result.time_us, result.bits_per_weight = total["time_us"], total["bits_per_weight"]
        return result

    def predicted(self, choices: Mapping[str, str]) -> Row:
        """The totals of a mix."""
        rows = [own[choices.get(name)] for name, own in self.layers.items()]
        return {
            "kl": sum(row["kl"] for row in rows),
            "output_error": math.hypot(*(row["output_error"] for row in rows)),
            "time_us": sum(row["time_us"] for row in rows) if self.context["device"] else None,
            "bits_per_weight": sum(row["bits_per_weight"] * row["weights"] for row in rows) / self._weights(),
        }

    def frontier(self) -> Frontier:
        """Option 0 leaves a layer as it is. Its effects are KLs, or squared errors."""
        table, weights = [list(own.values()) for own in self.layers.values()], self._weights()

        def cost(row: Row) -> float:
            return float(row[self.cost] * (1 if self.context["device"] else row["weights"] / weights))

        effects = [[self._additive(row[self.effect]) for row in rows] for rows in table]
        return Frontier([[cost(row) for row in rows] for rows in table], effects)

    def _additive(self, effect: float) -> float:
        return effect if self.effect == "kl" else effect * effect

    def _weights(self) -> int:
        return int(sum(own[None]["weights"] for own in self.layers.values()))

    def __repr__(self) -> str:
        from .survey_page import as_text

        return as_text(self)

    def to_dict(self) -> dict[str, Any]:
        measured = [{"choices": dict(choices), **vars(choices)} for choices in self.measured]
        return {"schema": 1, "context": self.context, "rows": self.rows, "measured": measured}

    def to_pandas(self) -> Any:
        """One line for each row, with the context in `attrs`."""
        import pandas

        frame = pandas.DataFrame(self.rows)
        frame.attrs.update(self.context)
        return frame

    def report(self, file: str | os.PathLike[str] = "survey.html") -> None:
        """Writes a page that works offline: the layers against the variants, and a mix's cost against its effect."""
        from .survey_page import as_page

        Path(file).write_text(as_page(self), encoding="utf-8")

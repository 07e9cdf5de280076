"""A survey as text and as a page."""

import math
import textwrap
from collections.abc import Callable, Sequence
from html import escape
from itertools import pairwise

from .survey_table import Survey

_TITLES = {
    "kl": "KL divergence of the logits, nats",
    "output_error": "relative error of the output",
    "time_us": "time of the linear layers, µs",
    "bits_per_weight": "bits per weight",
}
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 900, 420, 70, 120, 15, 50
_DECADES_SHOWN = 8
_STYLE = """
:root { color-scheme: light dark; --ours: light-dark(#0b62c4, #62adff); --heat: light-dark(#f08c2e, #b84d00); }
body { max-width: 1100px; margin: auto; padding: 20px; font: 15px/1.45 system-ui, sans-serif; }
svg { width: 100%; max-width: 900px; font-size: 13px; fill: currentColor; }
svg line { stroke: #8884; }
polyline { fill: none; stroke: var(--ours); stroke-width: 2; }
.measured { fill: var(--heat); }
.scroller { overflow-x: auto; }
table { border-collapse: collapse; font-size: 0.88rem; font-variant-numeric: tabular-nums; }
th, td { padding: 2px 10px; text-align: right; white-space: nowrap; }
tr > :first-child { text-align: left; font-weight: 400; }
td { background: color-mix(in srgb, var(--heat) var(--share, 0%), transparent); }
.chosen { outline: 2px solid var(--ours); outline-offset: -2px; font-weight: 700; }
"""


def _heading(table: Survey) -> str:
    where = f"timed on {table.context['device']}" if table.context["device"] else "with no times, since it has no GPU"
    return f"{table.context['model']}: {len(table.layers)} linear layers, {where}"


def _notes(table: Survey) -> list[str]:
    notes = []
    if (emulated := table.context["emulated"]) and table.context["device"]:
        notes.append(f"Emulated, with the format's error but not the speed of hardware for it: {', '.join(emulated)}.")
    if left_out := table.context["left_out"]:
        notes.append(f"Left out, since they are no linear layers, or were not called as such: {', '.join(left_out)}.")
    return notes


def _totals(table: Survey) -> list[list[str]]:
    """Lines of a title and a cell for each variant, as if all layers had it."""
    own = table.predicted({})
    totals = [table.predicted(dict.fromkeys(table.layers, variant)) for variant in table.variants]
    lines = [["all layers", *(f"{total[table.effect]:.1e}" for total in totals)]]
    errors = (max(rows[variant]["rel_error"] for rows in table.layers.values()) for variant in table.variants)
    lines.append(["largest error of a layer", *(f"{error:.1e}" for error in errors)])
    if table.context["device"]:
        lines.append([f"time, µs (now {own['time_us']:.0f})", *(f"{total['time_us']:.0f}" for total in totals)])
    bits = (f"{total['bits_per_weight']:.2f}" for total in totals)
    return [*lines, [f"bits per weight (now {own['bits_per_weight']:.3g})", *bits]]


def as_text(table: Survey) -> str:
    lines = [["layer", *table.variants]]
    for name, rows in table.layers.items():
        lines.append([name, *(f"{rows[variant][table.effect]:.1e}" for variant in table.variants)])
    lines += _totals(table)
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    grid = ["  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]) for line in lines]
    title = f"Predicted {_TITLES[table.effect]}, if one layer changes:"
    return "\n".join([f"{_heading(table)}.", title, *grid, *(textwrap.fill(note, 100) for note in _notes(table))])


def as_page(table: Survey) -> str:
    notes = "".join(f"<p>{escape(note)}</p>" for note in _notes(table))
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>ulpbench survey</title><style>{_STYLE}</style></head><body>
<h1>Precision for each layer</h1><p>{escape(_heading(table))}.</p>{notes}
<h2>What a mix costs</h2>
<p>The line is the best mix for each budget, and ● is one variant in all layers, both as predicted.
Each ◆ was measured by running the model.</p>
{_chart(table)}
<h2>Layers against variants</h2>
<p>Predicted {_TITLES[table.effect]}, if one layer changes. A frame marks the mix that was last chosen or measured.
Point at a cell for the layer's own error and cost.</p>
<div class="scroller">{_grid(table)}</div>
</body></html>
"""


def _decades(values: Sequence[float]) -> tuple[int, int]:
    exponents = [math.log10(value) for value in values if 0 < value < math.inf] or [0.0]
    high = math.floor(max(exponents)) + 1
    return max(math.floor(min(exponents)), high - _DECADES_SHOWN), high


def _share(value: float, low: int, high: int) -> float:
    """Where a value lies between two powers of ten."""
    return min(max((math.log10(value) - low) / (high - low), 0.0), 1.0) if value > 0 else 0.0


def _grid(table: Survey) -> str:
    low, high = _decades([row[table.effect] for row in table.rows])
    chosen = table.measured[-1] if table.measured else {}
    lines = ["<th>layer</th>" + "".join(f"<th>{escape(variant)}</th>" for variant in table.variants)]
    for name, rows in table.layers.items():
        lines.append(f"<th>{escape(name)}</th>")
        for variant, row in ((variant, rows[variant]) for variant in table.variants):
            heat = f"--share: {_share(row[table.effect], low, high) ** 2:.0%}"
            hint = f"own relative error: {row['rel_error']:.2g}; {_TITLES[table.cost]}: {row[table.cost]:.4g}"
            frame = ' class="chosen"' * (chosen.get(name) == variant)
            lines[-1] += f'<td style="{heat}" title="{hint}"{frame}>{row[table.effect]:.1e}</td>'
    lines += ["".join(f"<th>{cell}</th>" for cell in line) for line in _totals(table)]
    return "<table>\n" + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _chart(table: Survey) -> str:
    frontier = table.frontier()
    effects = frontier.effects if table.effect == "kl" else frontier.effects**0.5
    totals = {name: table.predicted(dict.fromkeys(table.layers, name)) for name in table.variants}
    uniform = [(name, total[table.effect], total[table.cost]) for name, total in totals.items()]
    measured = [(getattr(one, table.effect), getattr(one, table.cost)) for one in table.measured]
    low, high = _decades([effect for _, effect, _ in uniform] + [effect for effect, _ in measured])
    own_cost = table.predicted({})[table.cost]
    top = 1.08 * max(own_cost, *(cost for _, _, cost in uniform), *(cost for _, cost in measured))

    def x(effect: float) -> float:
        return round(_LEFT + (_WIDTH - _LEFT - _RIGHT) * _share(effect, low, high), 1)

    def y(cost: float) -> float:
        return round(_HEIGHT - _BOTTOM - (_HEIGHT - _TOP - _BOTTOM) * float(cost / top), 1)

    points = {round(x(effect)): y(cost) for effect, cost in zip(effects, frontier.costs, strict=True)}
    parts = _axes(table, x, y, range(low, high + 1), top)
    steps = (f"{left},{points[left]} {right},{points[left]}" for left, right in pairwise([*points, _WIDTH - _RIGHT]))
    parts.append(f'<polyline points="{" ".join(steps)}"/>')
    parts.append(f'<text x="{_WIDTH - _RIGHT + 6}" y="{y(own_cost) + 4}">← as it is now</text>')
    labels: list[tuple[float, float]] = []
    for name, effect, cost in uniform:
        left, down = x(effect) + 6, y(cost) - 6
        while any(abs(left - other_left) < 85 and abs(down - other_down) < 13 for other_left, other_down in labels):
            down -= 13
        labels.append((left, down))
        text = escape(name) + " (emulated)" * (table.cost == "time_us" and name in table.context["emulated"])
        parts.append(f'<circle cx="{x(effect)}" cy="{y(cost)}" r="4"/><text x="{left}" y="{down}">{text}</text>')
        parts.append(f'<line x1="{x(effect)}" y1="{y(cost)}" x2="{left}" y2="{down}"/>')
    for effect, cost in measured:
        hint = f"<title>{effect:.2g} at {cost:.4g}</title>"
        parts.append(f'<path class="measured" d="M{x(effect)},{y(cost) - 7}l7,7l-7,7l-7,-7z">{hint}</path>')
    return f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img">\n' + "\n".join(parts) + "\n</svg>"


def _axes(
    table: Survey, x: Callable[[float], float], y: Callable[[float], float], exponents: range, top: float
) -> list[str]:
    parts = []
    for exponent in exponents:
        left = x(10.0**exponent)
        parts.append(f'<line x1="{left}" x2="{left}" y1="{y(0)}" y2="{y(top)}"/>')
        parts.append(f'<text x="{left}" y="{y(0) + 18}" text-anchor="middle">1e{exponent}</text>')
    unit = 10.0 ** math.floor(math.log10(top / 7))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor * 7 >= top)
    for cost in (step * count for count in range(int(top / step) + 1)):
        parts.append(f'<line x1="{_LEFT}" x2="{_WIDTH - _RIGHT}" y1="{y(cost)}" y2="{y(cost)}"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y(cost) + 4}" text-anchor="end">{cost:g}</text>')
    titles = {f"translate({(_LEFT + _WIDTH - _RIGHT) / 2},{_HEIGHT - 8})": table.effect}
    titles[f"translate(14,{y(top / 2)}) rotate(-90)"] = table.cost
    return parts + [f'<text transform="{at}" text-anchor="middle">{_TITLES[key]}</text>' for at, key in titles.items()]

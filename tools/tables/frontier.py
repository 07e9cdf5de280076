"""Draws one of the README's pictures of speed against error, from the points that ulpbench_figures chose."""

import argparse
import csv
import hashlib
import sys
from dataclasses import dataclass
from itertools import combinations, groupby
from pathlib import Path

import matplotlib
import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

OURS, VENDOR, QUIET = "#0860ca", "#b84a00", "#59636e"
FEW_ROWS = 8
# The opaque white background keeps the picture legible on a dark page. The salt makes the SVG's ids repeat.
STYLE = {
    "font.size": 9, "font.sans-serif": ["DejaVu Sans", "Arial"], "svg.fonttype": "none", "svg.hashsalt": "ulpbench",
    "axes.edgecolor": "none", "axes.grid": True, "axes.axisbelow": True, "axes.labelcolor": QUIET,
    "grid.color": "#e4e8ec", "xtick.bottom": False, "xtick.color": QUIET, "ytick.left": False, "ytick.color": QUIET,
}  # fmt: skip


@dataclass
class Point:
    variant: str
    error: float
    tflops: float
    vendor: bool
    on_frontier: bool
    label: str

    @property
    def colour(self) -> str:
        return VENDOR if self.vendor else OURS


def points_of(rows: list[dict[str, str]]) -> list[Point]:
    """Of few rows, each gives its speed over its peer's. Of many, only the as accurate one that gains most does."""
    error = {row["variant"]: float(row["error"]) for row in rows}
    as_accurate = [row for row in rows if error[row["variant"]] <= error.get(row["peer"], 0)]
    best = max(as_accurate, key=lambda row: float(row["speed_vs_peer"]), default=None)
    points = []
    for row in rows:
        name, peer, gain = row["variant"], row["peer"], float(row["speed_vs_peer"])
        is_remarked = gain > 0 if len(rows) <= FEW_ROWS else row is best and gain > 1.5
        remark = f": {gain:.1f}× {peer}" if is_remarked else ""
        flags = row["vendor"] == "1", row["on_frontier"] == "1"
        points.append(Point(name, error[name], float(row["tflops"]), *flags, name + remark))
    return sorted(points, key=lambda point: point.error)


def draw_panel(axes: Axes, points: list[Point]) -> None:
    errors, speeds = [point.error for point in points], [point.tflops for point in points]
    room = min(14, 2 * (errors[-1] / errors[0]) ** 0.2)
    axes.set(xscale="log", xlim=(errors[0] / room, errors[-1] * room), ylim=(-0.09 * max(speeds), 1.12 * max(speeds)))
    axes.set(xlabel="Relative error (left is more accurate)", ylabel="TFLOP/s")
    axes.minorticks_off()
    axes.xaxis.set_major_formatter(lambda error, _: f"1e{np.log10(error):.0f}" if error != 1 else "1")

    # The best speed within each error: on the frontier, and of the vendor's.
    edges = np.repeat([*errors, axes.get_xlim()[1]], 2)[:-1]
    best = np.repeat(np.maximum.accumulate([0, *(point.tflops * point.on_frontier for point in points)]), 2)[1:]
    vendors_best = np.repeat(np.maximum.accumulate([0, *(point.tflops * point.vendor for point in points)]), 2)[1:]
    axes.fill_between(edges, best, vendors_best, color=OURS, alpha=0.09, linewidth=0)
    axes.plot(edges, vendors_best, "--", color=VENDOR, linewidth=1)
    axes.plot(edges, best, color=OURS, linewidth=1)
    for point in sorted(points, key=lambda point: (point.on_frontier, not point.vendor)):
        marker, size = ("^", 8) if point.vendor else ("o", 5.5)
        fill = point.colour if point.on_frontier else "white"
        axes.plot(point.error, point.tflops, marker, markersize=size, color=point.colour, markerfacecolor=fill)

    # The fastest are placed first, so that the labels of a column of marks keep its order.
    points = sorted(points, key=lambda point: -point.tflops)
    colours = [point.colour for point in points]
    _, _, labels, _ = textalloc.allocate(
        axes, [point.error for point in points], [point.tflops for point in points], [point.label for point in points],
        x_scatter=errors, y_scatter=speeds, x_lines=[edges, edges], y_lines=[best, vendors_best],
        textsize=9, textcolor=colours, linecolor=colours, linewidth=0.5, margin=0.006, min_distance=0.02,
        nbr_candidates=1000, avoid_label_lines_overlap=True, avoid_crossing_label_lines=True,
    )  # fmt: skip
    for first, second in combinations(labels, 2):
        if first.get_window_extent().overlaps(second.get_window_extent()):
            sys.exit(f"The labels {first.get_text()} and {second.get_text()} overlap. Give them room in {__file__}.")


def draw(table: str) -> Figure:
    panels = [list(rows) for _, rows in groupby(csv.DictReader(table.splitlines()), lambda row: row["panel"])]
    # In inches. A panel of many marks is taller.
    heights, above, below = [5 if len(rows) > 16 else 3 for rows in panels], 0.68, 0.57
    total = sum(heights) + len(panels) * (above + below)
    figure = Figure(figsize=(9.2, total), dpi=100)
    FigureCanvasAgg(figure)
    for index, rows in enumerate(panels):
        bottom = below + sum(height + above + below for height in heights[index + 1 :])
        axes = figure.add_axes((0.075, bottom / total, 0.905, heights[index] / total))
        title, setting = f"{rows[0]['panel']}: speed against error", rows[0]["setting"]
        axes.set_title(title, loc="left", pad=24, fontsize=12, fontweight="bold")
        axes.annotate(setting, (0, 1), (0, 8), xycoords="axes fraction", textcoords="offset points", color=QUIET)
        draw_panel(axes, points_of(rows))
    top = figure.axes[0]
    top.plot([], "o", color=OURS, markerfacecolor="white", label="ulpbench")
    top.plot([], "^--", color=VENDOR, markerfacecolor="white", label="cuBLAS, and its own frontier")
    top.plot([], "o-", color=OURS, label="Filled: none is better in both")
    top.legend(loc="upper left", framealpha=1)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("points", type=Path)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--check", action="store_true", help="change nothing, and exit 1 if the picture is out of date")
    options = parser.parse_args()

    # Each version of matplotlib writes other bytes, so the picture is held to a hash of what it was drawn from.
    table = options.points.read_text()
    digest = hashlib.sha256(table.encode() + Path(__file__).read_bytes()).hexdigest()
    if options.picture.exists() and digest.encode() in options.picture.read_bytes():
        return
    if options.check:
        sys.exit(f"{options.picture} is out of date; run tools/figures")
    with matplotlib.rc_context(STYLE):
        draw(table).savefig(options.picture, metadata={"Date": None, "Creator": None, "Identifier": digest})
    print(f"{options.picture} was rewritten")


if __name__ == "__main__":
    main()

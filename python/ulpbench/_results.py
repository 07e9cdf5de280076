"""The rows of `run` and `race`."""

import html
import json
import os
import warnings
from collections.abc import Callable
from typing import Any

from . import _core

Row = dict[str, Any]

# The notebook's table: a title, and a row's cell. A column that no row fills is left out.
_COLUMNS: dict[str, Callable[[Row], Any]] = {
    "problem": lambda row: " ".join(str(row[key]) for key in ("function", "shape", "dtype", "layout") if row[key]),
    "result": lambda row: row["result_dtype"],
    "inputs": lambda row: row["dist"],
    "timing": lambda row: None if row["timing"] == "cold" else row["timing"],
    "pass": lambda row: row["pass"],
    "axis": lambda row: row["axis"],
    "variant": lambda row: row["variant"],
    "path": lambda row: row["path"],
    "split_k": lambda row: None if row["split_k"] == "auto" else row["split_k"],
    "time, µs": lambda row: row["time_us"],
    "TFLOP/s": lambda row: row["tflops"],
    "GB/s": lambda row: None if row["tflops"] else row["gbytes_per_s"],
    "joules": lambda row: row["joules"],
    "against": lambda row: row["speed_vs_peer"] and f"{row['speed_vs_peer']:.2f}× {row['peer']}",
    "95% interval": lambda row: (
        row["speed_vs_peer_low"] and f"{row['speed_vs_peer_low']:.3f} to {row['speed_vs_peer_high']:.3f}"
    ),
    "error": lambda row: row["rel_error"],
    "draws": lambda row: None if row["draws"] == 1 else row["draws"],
    "bias": lambda row: row["bias"],
    "status": lambda row: row["status"] + (", timed on a shared GPU" if row["contended"] else ""),
    "message": lambda row: row["message"],
}


class Results:
    """Prints the tables of the command line. `rows` and `context` have the fields of a result file."""

    def __init__(self, run: _core.Run) -> None:
        self._run = run
        fields = self.to_dict()
        self.rows: list[Row] = fields["results"]
        self.context: dict[str, Any] = fields["context"]

    def __repr__(self) -> str:
        return self._run.to_text().rstrip("\n")

    def _repr_html_(self) -> str:
        columns = {title: [cell(row) for row in self.rows] for title, cell in _COLUMNS.items()}
        filled = {title: cells for title, cells in columns.items() if any(cell is not None for cell in cells)}
        head = "".join(f"<th>{title}</th>" for title in filled)
        body = "".join(f"<tr>{''.join(map(_html_cell, cells))}</tr>" for cells in zip(*filled.values(), strict=True))
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def to_dict(self) -> dict[str, Any]:
        """What a .json result file holds."""
        fields: dict[str, Any] = json.loads(self._run.to_json())
        return fields

    def to_pandas(self) -> Any:
        """One line for each row, with the context in `attrs`."""
        import pandas

        frame = pandas.DataFrame(self.rows)
        frame.attrs.update(self.context)
        return frame

    def save(self, file: str | os.PathLike[str]) -> None:
        """As .json or .csv, for `ulpbench pick`, `report` and `compare`. Rows that it would lose are kept as FILE~."""
        if note := self._run.save(file):
            warnings.warn(note, stacklevel=2)

    def report(self, file: str | os.PathLike[str] = "report.html") -> None:
        """Writes the page of `ulpbench report`."""
        self._run.report(file)


def _html_cell(value: object) -> str:
    if isinstance(value, float):
        value = f"{value:.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"<td>{html.escape('' if value is None else str(value))}</td>"

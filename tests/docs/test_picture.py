"""The README's pictures show docs/frontier*.csv, which tests/report holds to the recorded results."""

import subprocess
import sys

import pytest

from manual import ROOT

pytest.importorskip("textalloc")
POINTS = ROOT / "docs/frontier.csv"


def frontier(*arguments):
    command = [sys.executable, ROOT / "tools/tables/frontier.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("points", sorted(ROOT.glob("docs/frontier*.csv")), ids=lambda points: points.stem)
def test_a_picture_is_out_of_date_only_when_a_point_changes(points, tmp_path):
    picture = points.with_suffix(".svg")
    assert f"(docs/{picture.name})" in (ROOT / "README.md").read_text()
    assert frontier(points, picture, "--check").returncode == 0, "run tools/figures"
    changed = tmp_path / "points.csv"
    changed.write_text(points.read_text().replace(",bf16,", ",bf17,"))
    assert "out of date" in frontier(changed, picture, "--check").stderr


def test_a_picture_whose_labels_overlap_is_not_written(tmp_path):
    header, first, *_ = POINTS.read_text().splitlines(keepends=True)
    (tmp_path / "crowd.csv").write_text(header + 60 * first)
    assert "overlap. Give them room" in frontier(tmp_path / "crowd.csv", tmp_path / "crowd.svg").stderr
    assert not (tmp_path / "crowd.svg").exists()

"""The README's picture shows docs/frontier.csv, which tests/report holds to the recorded results."""

import subprocess
import sys

import pytest

from manual import ROOT

pytest.importorskip("textalloc")
POINTS, PICTURE = ROOT / "docs/frontier.csv", ROOT / "docs/frontier.svg"


def frontier(*arguments):
    command = [sys.executable, ROOT / "tools/tables/frontier.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_picture_is_out_of_date_only_when_a_point_changes(tmp_path):
    assert frontier(POINTS, PICTURE, "--check").returncode == 0, "run tools/figures"
    changed = tmp_path / "points.csv"
    changed.write_text(POINTS.read_text().replace(",fp16x3,", ",fp16x4,"))
    assert "out of date" in frontier(changed, PICTURE, "--check").stderr


def test_a_picture_whose_labels_overlap_is_not_written(tmp_path):
    header, first, *_ = POINTS.read_text().splitlines(keepends=True)
    (tmp_path / "crowd.csv").write_text(header + 25 * first)
    assert "overlap. Give them room" in frontier(tmp_path / "crowd.csv", tmp_path / "crowd.svg").stderr
    assert not (tmp_path / "crowd.svg").exists()

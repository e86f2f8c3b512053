"""Whole outputs stay as they are, unless a change means to alter them."""

import json

import pandas as pd
import pytest
import snapshots


def flattened(part, path=""):
    if not isinstance(part, dict | list):
        return {path: part}
    inner = part.items() if isinstance(part, dict) else enumerate(part)
    return {place: leaf for key, value in inner for place, leaf in flattened(value, f"{path}/{key}").items()}


@pytest.mark.parametrize("name", snapshots.STUDIES)
def test_a_study_gives_its_snapshot(tmp_path, name):
    snapshots.write(name, tmp_path)
    kept = snapshots.FOLDER / name
    for table in ("summary.csv", "estimates.csv"):
        now, before = pd.read_csv(tmp_path / table), pd.read_csv(kept / table)
        # CECF stops once b moves by under 1e-4, so rounding can shift its estimates by a part of that.
        pd.testing.assert_frame_equal(now, before, rtol=1e-4)
        others = before["method"] != "cecf" if table == "estimates.csv" else slice(None)
        pd.testing.assert_frame_equal(now[others], before[others], rtol=1e-5)
    assert (tmp_path / "page.txt").read_text() == (kept / "page.txt").read_text()
    new, old = (flattened(json.loads((folder / "results.json").read_text())) for folder in (tmp_path, kept))
    # Curves are stored to four digits, the last of which can differ between processors.
    assert new == {
        place: pytest.approx(leaf, rel=2e-3, abs=1e-8) if isinstance(leaf, float) else leaf
        for place, leaf in old.items()
    }

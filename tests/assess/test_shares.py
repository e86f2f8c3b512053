"""Shares without known cases: beside a negative panel, and by stratum."""

import numpy as np
import pandas as pd
import pytest
from support import analyse, mixture

import mixreport
from mixreport import InputError

PANEL = {"group": "known", "case": None, "control": "negative"}
BLIND = {"group": None, "case": None}


def with_panel(share, gap=3.0, size=1000, **more):
    values = np.append(mixture(150, 0, seed=9)[0], mixture(size, share, means=(0, gap), sds=(1, 1))[0])
    return pd.DataFrame({"known": ["negative"] * 150 + [None] * size, "tau": np.exp(values / 2), **more})


@pytest.mark.parametrize("gap", [3.5, -3.5])
def test_a_panel_gives_the_share_of_everyone_else(gap):
    analysis = analyse(with_panel(0.09, gap), **PANEL)
    row = analysis.summary.iloc[0]
    assert (row.n, row.n_control) == (1000, 150)
    assert row.share == pytest.approx(0.09, abs=0.025)
    assert row.share_low < 0.09 < row.share_high
    assert np.log(row.cutoff) * 2 == pytest.approx(gap / 2 + np.log(0.91 / 0.09) / gap, abs=0.25)
    assert "outside the panel are unlike it" in analysis.html()


def test_a_skewed_cohort_without_cases_gets_no_share():
    frame = with_panel(0)
    analysis = analyse(frame.assign(tau=np.exp(frame.tau)), **PANEL)
    assert analysis.summary.share.isna().all()
    assert "There may be no cases" in analysis.html()


def test_a_panel_serves_every_stratum_although_it_is_in_none():
    frame = with_panel(0.3, 4)
    frame["village"] = np.where(
        frame.known.notna(), None, np.where((frame.index % 2 == 0) & (frame.tau < 2.7), "a", "b")
    )
    summary = analyse(frame, by="village", **PANEL).summary
    assert summary.share.tolist() == pytest.approx([0, 300 / summary.n[1]], abs=0.04)


def test_a_panel_alone_is_refused():
    with pytest.raises(InputError, match="nobody to count"):
        analyse(with_panel(0.1)[:150], **PANEL)


def test_the_unlabelled_have_their_own_share_unless_asked():
    (known, cases), (rest, hidden) = mixture(400, 0.55), mixture(600, 0.09, seed=1)
    values, labels = np.append(known, rest), np.append(cases, [np.nan] * 600)
    assert mixreport.fit(values, labels=labels).weight == pytest.approx(hidden.mean(), abs=0.015)
    assert mixreport.fit(values, labels=labels, pool_labels=True).weight == pytest.approx(0.275, abs=0.02)
    assert mixreport.fit(known, labels=cases).weight == pytest.approx(cases.mean())
    none = mixreport.fit(np.append(known, [-1, -0.5, -2]), labels=[*cases, None, None, None])
    assert none.converged and none.weight < 1e-3


def by_age(shift=0.0):
    shares = {"child": 0.0, "teen": 0.3, "adult": 0.9}
    parts = [
        pd.DataFrame({"age": age, "tau": mixture(400, share, (5, 10), seed=len(age) + int(10 * share))[0]})
        for age, share in shares.items()
    ]
    parts[1]["tau"] += shift
    return pd.concat(parts, ignore_index=True)


def test_strata_share_their_components_and_cutoff():
    analysis = analyse(by_age(), by="age=child,teen,adult", export_subjects=True, **BLIND)
    summary = analysis.summary
    assert summary[["stratum", "n"]].to_numpy().tolist() == [["age=child", 400], ["age=teen", 400], ["age=adult", 400]]
    assert summary.cutoff.nunique() == 1
    assert summary.share.tolist() == pytest.approx([0, 0.3, 0.9], abs=0.045)
    assert summary.share_low[0] == pytest.approx(0, abs=1e-6) and 0 < summary.share_high[0] < 0.06
    assert analysis.exports["subject-probabilities.csv"].count(b"age=teen") == 400


def test_a_stratum_with_other_components_gets_no_share_unless_fitted_by_itself():
    frame = by_age(shift=1.5).query("age != 'adult' or index < 1000")
    shared = analyse(frame, by="age", **BLIND).summary.set_index("stratum")
    assert pd.isna(shared.share["age=teen"]) and "stratum_differs" in shared.cautions["age=teen"]
    separate = analyse(frame, by="age", separate_strata=True, **BLIND).summary.set_index("stratum")
    assert separate.share["age=teen"] == pytest.approx(0.3, abs=0.05)


def test_strata_that_keep_units_apart_are_not_pooled():
    values, cases = mixture(600, means=(10, 16))
    frame = pd.DataFrame({"tau": values * np.tile([1, 18], 300), "unit": ["mmol/L", "mg/dL"] * 300})
    assert analyse(frame, by="unit", **BLIND).summary.share.tolist() == pytest.approx(
        [cases[1::2].mean(), cases[::2].mean()], abs=0.02
    )


@pytest.mark.parametrize("share", [0.95, 1])
def test_the_others_may_be_nearly_all_cases(share):
    row = analyse(with_panel(share, 5, 400), **PANEL).summary.iloc[0]
    assert row.share == pytest.approx(share, abs=0.03)
    assert row.share_low > 0.8


def test_a_small_panel_serves_where_the_others_show_two_groups_anyway():
    assert analyse(with_panel(0.08, 6)[125:], **PANEL).summary.share[0] == pytest.approx(0.08, abs=0.02)


def test_a_panel_that_is_not_negative_is_named():
    frame = with_panel(0.3, 6)[150:].assign(known=["negative"] * 100 + [None] * 900)
    assert analyse(frame, **PANEL).summary.share.isna().all()

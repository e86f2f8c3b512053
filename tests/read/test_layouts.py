"""Laboratory and omics layouts give their plain table's values, by themselves or after following their message once."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
from support import roster_of, saved

from mixreport import InputError
from mixreport.read.observations.reader import read_observations
from mixreport.read.tables.inputs import open_inputs
from mixreport.spec import ScreenSpec, Spec, validated

RNG = np.random.default_rng(0)
IDS, GROUPS = [f"D{number}" for number in range(24)], np.tile(["well", "ill"], 12)
VALUES = pd.DataFrame(RNG.normal([8, 18, 12, 30], 1, (24, 4)).round(2), IDS, ["IL6", "TNF", "CRP", "NEFL"])
WIDE = VALUES.rename_axis("Donor").reset_index().assign(dx=GROUPS)
LONG = WIDE.melt(["Donor", "dx"], var_name="Assay", value_name="NPX")
MATRIX = VALUES.T.rename_axis("gene").reset_index()
LABELLED = {"group": "dx", "case": "ill"}


def taken(data, model=Spec, **settings):
    """Each marker's values, a row per subject, and the labels."""
    spec = validated(model, settings)
    study = read_observations(open_inputs(data, spec.metadata, spec), spec)
    (subjects,) = (roster := roster_of(study)).strata.values()
    for cell in study.unreadable(roster.used).values():
        raise InputError(cell.message)
    values, sides = subjects.gather(study.values, study.sides)
    return pd.DataFrame(values.T, columns=list(study.markers)), study.cohort.labels[subjects.rows], sides


def advised(data, model=Spec, **settings):
    """The first flags that the refusal gives."""
    with pytest.raises(InputError) as refusal:
        taken(data, model, **settings)
    words = shlex.split(re.search(r"(--[a-z-]+ ('[^']*'|mean) ?)+", str(refusal.value))[0])
    return settings | {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}


def assert_is_the_study(found, labelled=True):
    pd.testing.assert_frame_equal(found[0], VALUES.reset_index(drop=True))
    assert not labelled or found[1].tolist() == (GROUPS == "ill").tolist()


def lines(frame, **options):
    return frame.to_csv(index=False, **options).splitlines(keepends=True)


@pytest.mark.parametrize("model", [Spec, ScreenSpec])
@pytest.mark.parametrize("given", [{}, {"id": "Donor"}])
@pytest.mark.parametrize("names", [("Assay", "NPX"), ("LBTESTCD", "LBSTRESN"), ("what", "reading")])
def test_a_long_table_stops_and_names_its_flags(model, given, names):
    frame = LONG.rename(columns=dict(zip(("Assay", "NPX"), names, strict=True)))
    assert_is_the_study(taken(frame, model, **advised(frame, model, **LABELLED, **given)))


def test_a_long_table_with_wells_conditions_and_one_limit_for_all():
    wells = pd.concat(
        [LONG.assign(NPX=LONG.NPX + step, QC="pass") for step in (-0.5, 0.5)] + [LONG.assign(NPX=0, QC="fail")]
    )
    wells["Well"] = [f"W{number}" for number in range(len(wells))]
    settings = advised(wells, where="QC == pass", **LABELLED)
    assert_is_the_study(taken(wells, **settings))
    values, _, sides = taken(wells, **settings, ceiling={"NPX": 25})
    assert ((values["NEFL"] == 25).all(), sides.sum(axis=1).tolist()) == (True, [0, 0, 0, 24])


@pytest.mark.parametrize("time", [None, "week"])
def test_a_long_table_gives_each_analytes_last_visit(time):
    frame = pd.concat([LONG[LONG.Assay != "TNF"].assign(week=0, NPX=1), LONG.assign(week=4)])
    values, *rest = taken(frame, analyte="Assay", value="NPX", id="Donor", time=time, visit="last", **LABELLED)
    assert_is_the_study((values[list(VALUES)], *rest))


def test_specimens_are_not_taken_for_replicates():
    frame = pd.concat([LONG.assign(Matrix="serum"), LONG.assign(Matrix="CSF", NPX=0.5)])
    settings = {"analyte": "Assay", "value": "NPX", "id": "Donor", "visit": "mean"} | LABELLED
    with pytest.raises(InputError, match="--where \"Matrix == 'serum'\""):
        taken(frame, **settings)
    assert_is_the_study(taken(frame, where="Matrix == 'serum'", **settings))


def test_visits_and_a_carriers_gene_are_no_analytes():
    visits = pd.concat([WIDE.assign(stage="pre"), WIDE.assign(stage="post", IL6=WIDE.IL6 + 50)])
    assert_is_the_study(taken(visits, id="Donor", **LABELLED))
    assert_is_the_study(taken(WIDE.assign(gene=RNG.choice(["GRN", "MAPT"], 24)), **LABELLED))


def test_units_are_never_pooled():
    units = np.where(np.arange(24) < 9, "pg/mL", "ng/mL")
    with pytest.raises(InputError, match="'TNF' comes in several units"):
        taken(WIDE.assign(TNF_unit=units))
    assert len(taken(WIDE.assign(TNF_unit=units), markers="IL6")[0]) == 24
    assert_is_the_study(taken(WIDE.assign(unit=np.where(units == "pg/mL", "ICU", "Ward")), **LABELLED))
    long = LONG.assign(Unit=np.concatenate([["mg/L", "MG/L"] * 12, units, ["%"] * 48]))
    with pytest.raises(InputError, match="'TNF' comes in several units"):
        taken(long, analyte="Assay", value="NPX")
    assert list(taken(long, analyte="Assay", value="NPX", markers=["IL6", "CRP"])[0]) == ["IL6", "CRP"]


@pytest.mark.parametrize(
    "settings", [{}, {"where": "sex == f"}, {"by": "sex=f"}, {"time": "instance"}, {"where": "IL6 > 0"}]
)
def test_what_an_enrolment_row_says_holds_for_the_subjects_other_rows(settings):
    others = pd.DataFrame({"Donor": ["X1", "X2", "X3"], "sex": "m"} if "sex" in str(settings) else {})
    labs = [WIDE.drop(columns="dx").assign(instance=1), WIDE[["Donor", "IL6"]].assign(instance=2, IL6=1)]
    frame = pd.concat([WIDE[["Donor", "dx"]].assign(sex="f"), others, *labs])
    assert_is_the_study(taken(frame, id="Donor", markers=list(VALUES), **LABELLED, **settings))


def test_a_column_per_group():
    frame = pd.DataFrame({"Young": VALUES.IL6.array, "Old": [*VALUES.TNF[:15], *[None] * 9]})
    values, labels, _ = taken(frame, **advised(frame))
    assert (values["value"].tolist(), labels.tolist()) == ([*VALUES.IL6, *VALUES.TNF[:15]], [0] * 24 + [1] * 15)
    with pytest.raises(InputError, match="need --group"):
        taken(WIDE, case="ill")


@pytest.mark.parametrize(
    "annotation",
    [{"log2FoldChange": 1.5, "padj": 0.01, "t": 9.0}, {"COMP_ID": range(4), "pathway": "lipid"}, {"kegg": 5000.5}],
    ids=str,
)
def test_annotation_and_counters_are_not_data(annotation):
    frame = MATRIX.assign(**annotation)
    frame = pd.concat([frame, frame[:1].assign(gene="__no_feature")])
    assert_is_the_study(taken(frame, ScreenSpec), labelled=False)


@pytest.mark.parametrize("pattern", ["{kind} {name}", "{name}_{kind}"])
def test_several_kinds_of_column_ask_and_the_labels_sheet_still_joins(tmp_path, pattern):
    kinds = {"Peptides": VALUES.T.round() * 3, "Intensity": VALUES.T}
    columns = {pattern.format(kind=kind, name=name): part[name] for kind, part in kinds.items() for name in IDS}
    frame = pd.DataFrame(columns).rename_axis("Protein IDs")
    sheet = saved(tmp_path, WIDE[["Donor", "dx"]])
    assert_is_the_study(taken(frame, ScreenSpec, **advised(frame, ScreenSpec), metadata=sheet, **LABELLED))


def test_a_doubtful_column_or_orientation_asks_and_two_arms_do_not():
    frame = MATRIX.assign(Pool=VALUES.mean().to_numpy())
    assert_is_the_study(taken(frame, ScreenSpec, **advised(frame, ScreenSpec)), labelled=False)
    with pytest.raises(InputError, match="--genes-in"):
        taken(MATRIX.rename(columns={"gene": "thing_id"}), ScreenSpec)
    arms = MATRIX.set_axis(["gene", *(f"{arm}_{number}" for arm in ("WT", "KO") for number in range(12))], axis=1)
    assert_is_the_study(taken(arms, ScreenSpec), labelled=False)


def test_numbers_can_name_genes():
    frame = VALUES.T.set_axis([7157, 1956, 2064, 672]).set_axis([f"GSM{number}" for number in range(24)], axis=1)
    assert list(taken(frame, ScreenSpec)[0]) == ["7157", "1956", "2064", "672"]


def omics(form):
    body = lines(MATRIX.set_axis(["ID_REF", *(f"GSM{number}" for number in range(24))], axis=1), sep="\t")
    if form == "geo":
        traits = [
            [f"dx: {group}", f"age: {40 + place}"][:: 1 - 2 * (place % 3 == 0)] for place, group in enumerate(GROUPS)
        ]
        above = ["!Sample_characteristics_ch1\t" + "\t".join(row) + "\n" for row in zip(*traits, strict=True)]
        return ["!Series_summary\ta, b, c\n"] * 90 + [
            *above,
            "!series_matrix_table_begin\n",
            *body,
            "!series_matrix_table_end\n",
        ]
    head, *rows = (line.replace("\t", "\t17\t", 1) for line in body)
    above = ["\t".join([name, "na", *map(str, cells)]) + "\n" for name, cells in (("dx", GROUPS), ("age", range(24)))]
    return ["#1.3\n4\t24\t1\t2\n", head, *above, *rows] if form == "gct 1.3" else ["#1.2\n4\t24\n", head, *rows]


@pytest.mark.parametrize("model", [Spec, ScreenSpec])
@pytest.mark.parametrize("form", ["geo", "gct 1.2", "gct 1.3"])
def test_geo_and_gct_with_their_annotation_as_labels(tmp_path, model, form):
    labels = {} if form == "gct 1.2" else LABELLED
    assert_is_the_study(taken(saved(tmp_path, "".join(omics(form))), model, **labels), bool(labels))
    with pytest.raises(InputError, match=r"cut short|row 2 states"):
        taken(saved(tmp_path, "".join(omics(form)[:-1])), model)


def test_a_report_takes_a_screens_hits_from_the_matrix():
    frame = pd.concat([pd.DataFrame([["dx", *GROUPS]], columns=MATRIX.columns), MATRIX])
    assert_is_the_study(taken(frame, **LABELLED))
    assert list(taken(frame, markers=["*N*"], **LABELLED)[0]) == ["TNF", "NEFL"]


HEAD, *BODY = lines(WIDE)
OTHER = ["Well,Task\n", *(f"{number},UNKNOWN\n" for number in range(24))]


@pytest.mark.parametrize(
    "parts",
    [
        ["#Who,a,b,c,d,Group\n", "#1,1,1,1,1,1\n", HEAD, *BODY],
        ["# remark, with a comma\n"] * 400 + [HEAD, *BODY],
        [
            "Panel,A,A,A,A,A\n",
            HEAD,
            "Uniprot,Q1,Q2,Q3,Q4,\n",
            ",,,,,\n",
            *BODY,
            ",,,,,\n",
            "LOD,1,1,1,1,\n",
            "Freq.,0,0,0,0,\n",
        ],
        [HEAD, "Unit,ng/L,ng/L,mg/L,%,\n", "Success,0.9,1,1,1,\n", "LLOQ,1,1,1,1,\n", *BODY],
        [HEAD, *BODY[:20], "\n", *BODY[20:], "Plate LOD,1,1,1,1,\n"],
        ["[Setup]\n", *OTHER, "\n[Results]\n", HEAD, *BODY, "\n[Melt]\n", *OTHER],
        [HEAD, *BODY, "\nGroup,Mean\nwell,8.1\nill,7.9\n"],
        [HEAD, *BODY, *(f"{word},1,1,1,1,\n" for word in ("Mean", "Std. Deviation", "Std. Error of Mean"))],
        [HEAD, *BODY, "\n", *(f"{word},1,1,1,1,{group}\n" for group in ("ill", "well") for word in ("Mean", "SD"))],
    ],
    ids=["hash", "remarks", "stacked", "descriptions", "gap", "sections", "summary", "statistics", "by group"],
)
def test_the_table_is_found_amid_what_describes_it(tmp_path, parts):
    assert_is_the_study(taken(saved(tmp_path, "".join(parts)), **LABELLED))


def test_a_subject_without_numbers_after_a_gap_starts_no_table(tmp_path):
    data = saved(tmp_path, "".join([HEAD, *BODY[:12], "\nD99,lost,lost,lost,lost,ill\n", *BODY[12:]]))
    assert len(taken(data, missing="lost", **LABELLED)[0]) == 25


def test_tables_with_the_same_columns_ask_for_the_header(tmp_path):
    data = saved(tmp_path, "".join(["Type:,Count\n", *lines(WIDE.assign(IL6=50)), "\nType:,Median\n", HEAD, *BODY]))
    with pytest.raises(InputError, match=r"several tables.*--header: row 2 \(Type: Count\); row 29 \(Type: Median\)"):
        taken(data, **LABELLED)
    assert_is_the_study(taken(data, header=29, **LABELLED))
    assert taken(data, header=2, **LABELLED)[0]["IL6"].tolist() == [50] * 24


@pytest.mark.parametrize(
    "head", ["Donor,Serum,,CSF,,dx\n,IL6,TNF,IL6,TNF,\n", ",Serum,,CSF,,Clinic\nDonor,IL6,TNF,IL6,TNF,dx\n"]
)
def test_two_header_rows_are_joined(tmp_path, head):
    assert list(taken(saved(tmp_path, head + "".join(BODY)))[0]) == ["Serum IL6", "Serum TNF", "CSF IL6", "CSF TNF"]


def test_a_plate_grid_is_refused_as_one(tmp_path):
    grid = pd.DataFrame(RNG.random((8, 12)), list("ABCDEFGH"), range(1, 13))
    with pytest.raises(InputError, match="plate grid"):
        taken(saved(tmp_path, "Wavelength,450\n\n" + grid.to_csv()))


@pytest.mark.parametrize(
    ("name", "cells", "settings", "values", "sides"),
    [
        ("Ct", ["30", "Undetermined", "No Ct", "ND"], {"ceiling": "Ct=40"}, [30, 40, 40, 40], [0, 1, 1, 1]),
        ("x", ["30", "Undetermined", "ND"], {"floor": "x=1"}, [30, 1, 1], [0, -1, -1]),
        (
            "x",
            ["*1.57", "OOR <", "OOR >", "OVRFLW"],
            {"floor": "x=1", "ceiling": "x=9"},
            [1.57, 1, 9, 9],
            [0, -1, 1, 1],
        ),
        (
            "x",
            ["3", "4", "neg", "hoch"],
            {"floor": "x=1", "ceiling": "x=9", "below": "neg", "above": "hoch"},
            [3, 4, 1, 9],
            [0, 0, -1, 1],
        ),
        ("x", ["1:40", "<1:10", "1/1280", "80"], {}, [40, 10, 1280, 80], [0, -1, 0, 0]),
        ("x", ["78.5 mg/dL", "80mg/dl", "<5 mg/dL"], {}, [78.5, 80, 5], [0, 0, -1]),
        ("x", ["１２．５", "３"], {}, [12.5, 3], [0, 0]),
    ],
)
def test_words_titres_and_units_in_cells(name, cells, settings, values, sides):
    found = taken(pd.DataFrame({name: cells}), markers=name, **settings)
    assert (found[0][name].tolist(), found[2][0].tolist()) == (values, sides)


@pytest.mark.parametrize("cell", ["Undetermined", "OOR <", "ND", "too high", "negative", "5 mg/L", "3-4", "trace"])
def test_a_limit_or_a_measurement_is_never_to_be_dropped(cell):
    with pytest.raises(InputError, match=re.escape(repr(cell))) as refusal:
        taken(pd.DataFrame({"x": ["1.5", "2.5", cell]}), markers="x")
    assert "--missing" not in str(refusal.value)


def test_nothing_detected_is_not_put_at_a_concentrations_ceiling_and_a_clock_is_no_titre():
    with pytest.raises(InputError, match="--floor"):
        taken(pd.DataFrame({"x": ["3", "4", "ND"]}), ceiling="x=5000")
    assert list(taken(pd.DataFrame({"x": [1.5, 2, 3], "at": ["1:30", "2:15", "9:00"]}))[0]) == ["x"]


def test_a_remark_in_the_analytes_column_is_no_marker():
    frame = pd.concat([LONG, LONG[:1].assign(Assay="left the ward early")])
    assert_is_the_study(taken(frame, analyte="Assay", value="NPX", id="Donor", **LABELLED))

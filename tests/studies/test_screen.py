import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from support import mixture, saved

import mixreport
from mixreport import InputError


@pytest.fixture(scope="module")
def genes():
    """Ten two-group genes, then 1,000 of one group, then awkward ones. A column per gene."""
    rng = np.random.default_rng(0)
    split = rng.normal(size=(10, 200)) + 3.8 * (np.arange(200) < 70)
    single = [rng.normal(size=(600, 200)), rng.lognormal(0, 0.6, (200, 200)), rng.standard_t(4, (200, 200))]
    frame = pd.DataFrame(np.vstack([split, *single]).T).add_prefix("gene")
    awkward = {
        "constant": 1.0,
        "sparse": np.where(np.arange(200) < 6, split[0], np.nan),
        "tied": np.where(np.arange(200) < 120, 0, 9 + split[0]),
        "outlier": np.append(single[0][0, :198], [40, 55]),
    }
    return frame.assign(**awkward).rename(index=lambda row: f"sample{row}").rename_axis("sample")


def test_true_genes_top_the_list_and_awkward_ones_are_flagged(genes):
    screening = mixreport.screen(genes, export_subjects=True, top=3)
    table = screening.table.set_index("marker")
    assert set(table.index[:10]) == {f"gene{number}" for number in range(10)}
    assert table["rank"].tolist() == list(range(1, 1015))
    assert (table["fdr"][:10] < 0.1).sum() >= 8
    assert (table["fdr"][10:] < 0.1).sum() <= 1
    assert table["status"][["constant", "sparse", "tied"]].tolist() == ["constant", "sparse", "tied"]
    assert table["rank"]["outlier"] > 500
    best = mixreport.fit(genes[table.index[0]])
    assert table.iloc[0][["weight", "phi_cc"]].tolist() == pytest.approx([best.weight, best.phi_cc])
    first = screening.exports["responsibilities.csv"].decode().splitlines()[1].split(",")
    assert (first[0], float(first[1])) == ("sample0", pytest.approx(best.augment()["posterior2"].iloc[0]))
    assert "sample0" not in screening.html() + screening.results.model_dump_json()


def test_genes_in_rows_with_a_labels_sheet_give_the_same_table(genes, tmp_path):
    few, groups = genes.iloc[:, :30], np.where(np.arange(200) < 70, "b", "a")
    across = mixreport.screen(few.assign(subtype=groups), group="subtype", case="b").table
    turned = few.T.rename_axis("name").reset_index()
    turned.insert(1, "description", "some protein")
    sheet = pd.DataFrame({"patient": genes.index, "subtype": groups})[::-1]
    down = mixreport.screen(saved(tmp_path, turned), metadata=sheet, group="subtype", case="b").table
    pd.testing.assert_frame_equal(across, down, check_exact=True)
    assert across["di"][:10].mean() == pytest.approx(mixreport.disparity_index(0, 1, 3.8, 1), abs=0.02)


def test_an_unclear_orientation_asks():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 20)), columns=list("abcdefghijklmnopqrst")).rename(
        index="x{}".format
    )
    with pytest.raises(InputError, match="--genes-in"):
        mixreport.screen(frame.rename_axis("name"))
    assert set(mixreport.screen(frame.rename_axis("name"), genes_in="rows").table["marker"]) == set(frame.index)


@pytest.mark.parametrize("family", ["lognormal", "weibull"])
def test_positive_families(family):
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.weibull(2, (200, 20)))
        .add_prefix("g")
        .assign(split=np.exp(mixture(200, means=(0, 6))[0]), signed=rng.normal(size=200))
    )
    table = mixreport.screen(frame, family=family).table
    assert (table["marker"][0], table.set_index("marker")["status"]["signed"]) == ("split", "not_positive")


def test_the_false_discovery_rate_is_over_the_genes_that_were_tested(genes):
    table = mixreport.screen(genes.iloc[:, [*range(40), -4]]).table.dropna(subset="p_value").sort_values("p_value")
    assert len(table) == 40
    assert table["fdr"].tolist() == pytest.approx(
        [min(40 * p / rank for rank, p in enumerate(table["p_value"], 1) if rank > place) for place in range(40)]
    )


def test_one_worker_and_a_real_cluster_give_the_same_answers(genes):
    study = {"di": 0.8, "sizes": [50, 80], "trials": 30}
    alone = mixreport.screen(genes, workers=1).table, mixreport.simulate(workers=1, **study).table
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        cluster.get_client() as client,
    ):
        address = cluster.scheduler_address
        shared = mixreport.screen(genes, scheduler=address).table, mixreport.simulate(scheduler=address, **study).table
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) >= 2
    for first, second in zip(alone, shared, strict=True):
        pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_annotation_is_no_subject_and_no_gene_is_taken_for_an_id(genes):
    turned = genes.iloc[:, :12].T.rename(index={"gene0": "PID"})
    turned.insert(0, "Length", np.arange(12) * 1000 + 500)
    screening = mixreport.screen(turned, export_subjects=True)
    assert (set(screening.table["marker"]), set(screening.table["n"])) == (set(turned.index), {200})
    assert screening.exports["responsibilities.csv"].splitlines()[1].startswith(b"sample0,")


def test_labels_do_not_change_the_ranking(genes):
    few = genes.iloc[:, :20]
    labelled = mixreport.screen(few.assign(subtype=list("abcd") * 50), group="subtype", case="a", control="b").table
    pd.testing.assert_frame_equal(labelled.drop(columns="di"), mixreport.screen(few).table)


def test_censoring_hides_no_split_and_codes_make_none(genes):
    split, single = genes["gene0"], genes["gene20"]
    limit = split.quantile(0.22)
    frame = genes.iloc[:, 20:60].assign(
        censored=split.mask(split < limit, f"<{limit}"),
        coded=single.mask(genes["gene21"] > 1, np.resize([998, 999], 200)),
    )
    table = mixreport.screen(frame, genes_in="columns").table.set_index("marker")
    assert (table.index[0], table.status["coded"]) == ("censored", "tied")

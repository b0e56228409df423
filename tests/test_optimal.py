"""Figures 4, 5 and 6: their verdicts, their tables and their folder."""

import dataclasses
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reinstate import ReinstateError, RewardTraining, Seq2Seq, StorageError
from reinstate.cli import main
from reinstate.data.delimited import format_csv
from reinstate.paper import optimal, optimal_tables
from reinstate.paper.optimal import reproduce_optimal
from reinstate.paper.optimal_claims import judge_claims
from reinstate.paper.optimal_networks import Key, network_table
from reinstate.paper.patients import read_patients
from reinstate.training import load_optimization

SAVED = Path(__file__).parent / "saved" / "0.1.0"
SAVED_SETTINGS = {
    "length": 3,
    "pretrain_lists": 8,
    "pretrain_batch": 4,
    "pretrain_epochs": 1,
    "iterations": 2,
    "checkpoint_lists": 5,
    "final_lists": 5,
}
AS_THE_PAPER_SAYS = {
    "recall": 0.99,
    "recall_before_reward": 0.55,
    "first_item_first": 0.95,
    "primacy": 0.95,
    "recency": 0.01,
    "most_recency": 0.8,
    "forward_transitions": 0.98,
    "backward_transitions": 0.0,
    "most_backward_contiguity": 0.2,
    "attention_on_start": 0.9,
    "attention_on_end": 0.05,
    "attention_on_diagonal": 0.8,
    "attention_one_behind": 0.1,
}


def networks(seeds=8):
    """A table of networks that behave as the paper says."""
    rows = []
    for seed in range(seeds):
        small = AS_THE_PAPER_SAYS | {"units": 32, "attention": True, "seed": seed}
        large = small | {"units": 128, "attention_on_start": 0.05, "attention_on_end": 0.9}
        ablated = {"attention": False, "most_backward_contiguity": 0.0}
        worse = {"recall": 0.9 + seed / 1000, "primacy": 0.5 + seed / 1000}
        rows += [small, large, small | ablated | worse, large | ablated]
    return pd.DataFrame(rows)


def verdicts(figure, table):
    if figure != "fig6":
        table = table[table["attention"]]
    return [(claim.figure, claim.holds) for claim in judge_claims(figure, table, 14, "ours")]


@pytest.mark.parametrize("figure", ["fig4", "fig5", "fig6"])
def test_every_claim_holds_of_networks_that_behave_as_the_paper_says(figure):
    assert {holds for _, holds in verdicts(figure, networks())} == {True}


@pytest.mark.parametrize(
    ("figure", "row", "column", "value", "failing"),
    [
        ("fig4", 0, "recall", 0.969, ["4A", "4L"]),
        ("fig4", 0, "first_item_first", 0.1, ["4B"]),
        ("fig4", 0, "forward_transitions", 0.69, ["4C", "4L"]),
        ("fig4", 0, "recall_before_reward", 0.8, ["4L"]),
        ("fig4", 0, "recency", 0.9, ["4G"]),
        ("fig4", 0, "most_backward_contiguity", np.nan, ["4I"]),
        ("fig5", 0, "attention_on_diagonal", 0.1, ["5"]),
        ("fig5", 0, "attention_on_start", 0.2, ["5A"]),
        ("fig5", 1, "attention_on_end", 0.2, ["5C"]),
        ("fig6", 0, "recall", 0.96, ["6G"]),
        ("fig6", 3, "most_backward_contiguity", 0.1, ["6F"]),
    ],
)
def test_one_seed_that_misses_fails_the_claim(figure, row, column, value, failing):
    table = networks()
    table.loc[row, column] = value
    assert [panel for panel, holds in verdicts(figure, table) if not holds] == failing


@pytest.mark.parametrize(
    ("without", "holds", "evidence"),
    [
        # All 8 gains are positive, which has the probability 1 in 256.
        (np.linspace(0.95, 0.96, 8), True, "gain of 0.035 (needs 0.02), positive on 8 of 8"),
        (np.linspace(0.97, 0.98, 8), False, "seeds, p = 0.0039"),
        ([0.5, *np.linspace(0.991, 0.999, 7)], False, "positive on 1 of 8"),
        ([0.5, 0.6], None, "a test needs 5 seeds"),
    ],
)
def test_a_gain_from_attention_must_be_large_and_reliable(without, holds, evidence):
    table = networks(len(without))
    table.loc[(table["units"] == 32) & ~table["attention"], "recall"] = without
    claim = judge_claims("fig6", table, 14, "ours")[1]
    assert claim.holds is holds
    assert evidence in claim.evidence


def test_figure_6_tests_positions_and_seeds_and_shows_the_patients(tmp_path):
    run = load_optimization(SAVED / "optimization")
    curves = run.curves.assign(value=run.curves["value"] - run.curves["x"] / 100)
    runs = {}
    for seed in range(4):
        scores = run.checkpoints.assign(recall=run.checkpoints["recall"] - 0.01 - seed / 100)
        runs[Key(3, False, seed)] = dataclasses.replace(run, curves=curves, checkpoints=scores)
        runs[Key(3, True, seed)] = run
    table = network_table(runs)
    tests = optimal_tables.ablation_tests(runs, table).iloc[0]
    assert tests[["positions", "w", "p"]].tolist() == [3, 6, 1 / 8]
    assert tests[["seeds", "seeds_w", "seeds_p"]].tolist() == [4, 10, 1 / 16]

    (tmp_path / "p.csv").write_text("Group;Measure;x;Value\nMTL;crp;-1;0,1\nMTL;SPC;1;0.6\n")
    numbers = optimal_tables.fig6(runs, table, read_patients(tmp_path / "p.csv"))
    patients = numbers.query("series == 'MTL'")[["panel", "value"]]
    assert patients.to_numpy().tolist() == [["A", 0.6], ["C", 0.1]]
    assert len(numbers.query("panel == 'G'")) == 8
    (tmp_path / "p.csv").write_text("group,measure,x,value\nMTL,spc,1,60\n")
    with pytest.raises(ReinstateError, match=r"row 2.*proportions"):
        read_patients(tmp_path / "p.csv")


def test_a_figure_is_written_once_and_then_opened(tmp_path, monkeypatch, capsys):
    out = shutil.copytree(SAVED / "optimal-recall", tmp_path / "out")
    monkeypatch.setattr(optimal, "reproduce_optimal", partial(reproduce_optimal, sizes=(2,)))
    settings = [f"--set={name}={value}" for name, value in SAVED_SETTINGS.items()]
    line = ["reinstate", "reproduce", "fig5", "--vectors", str(SAVED / "vectors.txt"), *settings]
    monkeypatch.setattr("sys.argv", [*line, "--out", str(out)])

    def command():
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr().err

    first = command()
    assert "Wrote" in first
    assert "on the item that is recalled next.\n  FAILS (serial pre-training)" in first
    page = (out / "fig5.html").read_text()
    assert "form a diagonal" in page
    assert "data:image/png;base64" in page

    times = {path: path.stat().st_mtime_ns for path in out.glob("*.*")}
    second = command()
    assert "Wrote" not in second
    assert "Opened" in second
    assert "FAILS" in second
    assert {path: path.stat().st_mtime_ns for path in out.glob("*.*")} == times

    (out / "fig5.html").unlink()
    assert "Wrote" in command()
    assert (out / "fig5.html").read_text() == page


@pytest.mark.slow
def test_the_figures_share_a_folder_and_the_networks_that_learned_from_people(few, tmp_path):
    training = RewardTraining(length=5, pretrain_lists=320, iterations=20, final_lists=250)
    options = {"training": training, "sizes": (4,), "seeds": 2, "network": Seq2Seq()}
    sixth = reproduce_optimal("fig6", tmp_path, **options)
    assert "serial pre-training in place of" in sixth.caption
    assert sixth.networks[["attention", "seed"]].to_numpy().tolist() == [
        [False, 0],
        [False, 1],
        [True, 0],
        [True, 1],
    ]
    assert sixth.networks["reward"].nunique() == 4
    reproduce_optimal("fig5", tmp_path, people=few, **options)
    with pytest.raises(StorageError, match="fig5 that differs in people"):
        reproduce_optimal("fig5", tmp_path, people=few.select(subject=63), **options)

    fourth = reproduce_optimal("fig4", tmp_path, people=few, progress=pytest.fail, **options)
    assert "".join(fourth.numbers["panel"].unique()) == "ABCDEFGHIJKL"
    assert "pre-training on people's recalls in place of" in fourth.caption
    best = fourth.statistics.iloc[0]
    assert best["start_position"] == 1
    assert best["recalled"] == pytest.approx(9.47, abs=0.2)
    assert min(best["encoding_drift_rate"], best["recall_drift_rate"]) > 0.9
    assert best["learning_rate"] < 0.1

    for name, result in (("fig4", fourth), ("fig6", sixth)):
        opened = reproduce_optimal(name, tmp_path, people=few, **options)
        assert opened.opened
        assert opened.claims == result.claims
        assert format_csv(opened.numbers) == (tmp_path / f"{name}.csv").read_text()
        for ending in ("png", "pdf", "html"):
            assert (tmp_path / f"{name}.{ending}").stat().st_size > 1000

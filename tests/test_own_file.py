"""`--model FILE.py:Class` in every command that takes a model, and `--workers`."""

import io
import re
import sys
from itertools import product
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, dataset

import reinstate
from reinstate import StorageError
from reinstate.cli import main
from reinstate.models import runtime
from reinstate.report.recovery_page import _confusion_figure
from reinstate.runs import jobs

# With its helper, this is CMR whose learning_rate is factor() × rate × scale.
VARIANT = """
from pathlib import Path

import reinstate
from helper import factor

Path("it-was-run").touch()
print("This must not end up in a table.")


class Scaled(reinstate.CMR):
    PARAMETERS = (reinstate.Parameter("rate", (0, 1)),)
    COLUMNS = ("position",)
    scale: float = 1.0

    def modify(self, params, events):
        return {"learning_rate": factor() * params["rate"] * self.scale}


class Other(Scaled):
    pass


class Unfinished(reinstate.Model):
    pass


class NoModel:
    pass
"""
FIXED = ",".join(f"{name}={value}" for name, value in PARAMS.items())
QUICK = "method.starts=2,method.steps=10"
OWN = "models/variant.py:Scaled"
# These lists favour a rate of 0, at which the helper would make no difference.
TO_FIT = f"{OWN}:scale=0.8,rate=0.2:1,{FIXED},{QUICK}"
LISTS = [("abcd", "dc"), ("abcd", "abd"), ("abcd", "cdb"), ("abcd", "da")]
DATA = dataset(*[(*each, subject) for subject in (1, 2) for each in LISTS[subject - 1 :]])


def write_variant(folder, factor):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, "variant.py").write_text(VARIANT)
    Path(folder, "helper.py").write_text(f"def factor():\n    return {factor}\n")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command, and returns its table. With `fails`, it returns the messages."""
    monkeypatch.chdir(tmp_path)
    DATA.write("lists.csv")
    pd.DataFrame([PARAMS | {"rate": 0.6}]).to_csv("params.csv", index=False)
    write_variant("models", factor=0.5)

    def command(line, fails=False):
        monkeypatch.setattr(sys, "argv", ["reinstate", *line.split()])
        with pytest.raises(SystemExit) as stopped:
            main()
        output, messages = capsys.readouterr()
        assert (stopped.value.code != 0) == fails, messages
        if fails:
            return messages
        return pd.read_csv(io.StringIO(output)) if output else None

    return command


def plain_nll(learning_rate, subject):
    params = PARAMS | {"learning_rate": learning_rate}
    return reinstate.score(reinstate.CMR(), DATA.select(subject=subject), params)["nll"].item()


def results_in(folder):
    """The text of each file, without the time that run.json says the run took."""
    texts = {path.name: path.read_text(encoding="utf-8") for path in Path(folder).iterdir()}
    return {name: re.sub(r'"seconds": [\d.]+', "", text) for name, text in texts.items()}


def test_it_scores_and_simulates_as_the_cmr_that_it_equals(run):
    scored = run(f"score lists.csv --model {OWN}:scale=0.8 --params params.csv")
    assert scored["nll"].tolist() == pytest.approx([plain_nll(0.24, 1), plain_nll(0.24, 2)])

    run(f"simulate lists.csv --model {OWN} --params params.csv --repeats 20 --out simulated.csv")
    plain = reinstate.simulate(reinstate.CMR(), DATA, PARAMS | {"learning_rate": 0.3}, repeats=20)
    np.testing.assert_array_equal(reinstate.read("simulated.csv").recalls, plain.recalls)


def test_its_saved_fit_brings_its_settings_to_other_commands(run):
    run(f"fit lists.csv --model {TO_FIT} --out fit")
    fits = pd.read_csv("fit/fits.csv")
    expected = [plain_nll(0.4 * row.rate, row.subject) for row in fits.itertuples()]
    assert fits["nll"].tolist() == pytest.approx(expected)

    scored = run(f"score lists.csv --model {OWN} --params fit/fits.csv")
    assert scored["nll"].tolist() == pytest.approx(expected)
    run(f"simulate lists.csv --model {OWN} --params fit/fits.csv --out simulated.csv")
    assert len(reinstate.read("simulated.csv")) == len(DATA)
    run(f"report lists.csv --fit fit --model {TO_FIT} --out again.html")
    assert Path("again.html").read_bytes() == Path("fit/report.html").read_bytes()
    recover = f"recover lists.csv --model {OWN}:{QUICK} --params fit/fits.csv --fits 3"
    assert run(f"{recover} --out recovery --no-report")["parameter"].tolist() == ["rate"]


@pytest.mark.slow
def test_files_that_are_compared_each_have_their_own_helper(run):
    write_variant("others", factor=0.25)
    first, second = TO_FIT, TO_FIT.replace("models/", "others/")
    ranking = run(f"compare lists.csv --model {first} --model {second} --folds 2 --out comparison")
    nll = ranking.set_index("model")["nll"]
    assert nll[first] != pytest.approx(nll[second])
    scored = run("score lists.csv --model others/variant.py:Scaled --params params.csv")
    assert scored["nll"][0] == pytest.approx(plain_nll(0.15, 1))


@pytest.mark.parametrize("has_init", [True, False])
def test_a_helper_may_be_a_package_that_defines_the_class(run, has_init):
    for folder, factor in (("first", 0.5), ("second", 0.25)):
        Path(folder).mkdir()
        write_variant(f"{folder}/lab", factor)
        variant = "from __future__ import annotations" + VARIANT.replace("helper", "lab.helper")
        Path(folder, "lab/variant.py").write_text(variant)
        Path(folder, "model.py").write_text("from lab.variant import Scaled\n")
        if has_init:
            Path(folder, "lab/__init__.py").touch()
        model = f"{folder}/model.py:Scaled:scale=0.5"
        scored = run(f"score lists.csv --model {model} --params params.csv")
        assert scored["nll"][0] == pytest.approx(plain_nll(factor * 0.3, 1))


def test_the_long_labels_of_models_fit_in_a_confusion_matrix():
    labels = [TO_FIT, TO_FIT.replace("0.8", "0.4")]
    rows = product([8], ["aic", "bic"], labels, labels, [0.5])
    columns = ["lists", "criterion", "generated", "chosen", "share"]
    figure = _confusion_figure(pd.DataFrame(rows, columns=columns))
    figure.draw_without_rendering()
    for ax in figure.axes:
        assert ax.get_window_extent().width > 1.5 * figure.dpi


def test_a_saved_fit_neither_runs_the_file_nor_takes_another_class(run):
    run(f"fit lists.csv --model {TO_FIT} --out fit --no-report")
    Path("it-was-run").unlink()
    with pytest.raises(StorageError, match=r"FILE\.py:Class"):
        reinstate.load("fit")
    assert "FILE.py:Class" in run("report lists.csv --fit fit", fails=True)
    score = "score lists.csv --params fit/fits.csv --model"
    assert "fit of scaled. Give that as --model FILE.py:Class" in run(f"{score} cmr", fails=True)
    assert not Path("it-was-run").exists()

    other, report = "models/variant.py:Other", "report lists.csv --fit fit --model"
    assert "fit of scaled" in run(f"{score} {other}", fails=True)
    assert "fit of scaled" in run(f"{report} {other}", fails=True)
    assert "other settings" in run(f"{report} {OWN}:scale=0.1", fails=True)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("absent.py:Scaled", "absent.py is not a file"),
        ("models/variant.py", "FILE.py:Class"),
        ("models/variant.py:Scalde", "no subclass of Model named 'Scalde'"),
        ("models/variant.py:NoModel", "no subclass of Model named 'NoModel'"),
        ("models/variant.py:Unfinished", "Unfinished does not define study"),
        (f"{OWN}:sacle=2", "no parameter or option 'sacle'"),
        ("typo.py:Scaled", "typo.py, line 2"),
        ("lonely.py:Scaled", "No module named 'helper'"),
    ],
)
def test_a_mistake_is_named(run, model, message):
    Path("typo.py").write_text("import reinstate\nclass Scaled(reinstate.CMR)\n")
    Path("lonely.py").write_text(VARIANT)
    assert message in run(f"score lists.csv --model {model} --params params.csv", fails=True)


@pytest.mark.slow
def test_a_worker_in_another_process_is_sent_the_file_and_its_helper(run):
    fit = f"fit lists.csv --model {TO_FIT} --no-report"
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        # The worker outlives an edit to the helper, and must not keep the first version.
        for factor in (0.5, 0.125):
            write_variant("models", factor)
            run(f"{fit} --out there{factor} --scheduler {cluster.scheduler_address}")
            run(f"{fit} --out here{factor}")
            assert results_in(f"there{factor}") == results_in(f"here{factor}")
    assert results_in("here0.5")["fits.csv"] != results_in("here0.125")["fits.csv"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "line",
    [
        f"fit lists.csv --model cmr:{QUICK} --out OUT",
        f"compare lists.csv --model cmr:{QUICK} --folds 2 --no-report --out OUT",
        f"recover lists.csv --model cmr:{QUICK} --fits 4 --no-report --out OUT",
        "simulate lists.csv --model cmr --params cmr.csv --repeats 2000 --out OUT/simulated.csv",
        "score lists.csv --model cmr --params cmr.csv",
    ],
    ids=lambda line: line.split()[0],
)
def test_workers_is_obeyed_and_changes_no_result(run, monkeypatch, line):
    pd.DataFrame([PARAMS]).to_csv("cmr.csv", index=False)
    # Any work that did not know of --workers would ask how many cores the machine has.
    monkeypatch.setattr(runtime, "_available_cores", lambda: pytest.fail("--workers is ignored"))
    results = {}
    for workers in (3, 1):
        if workers == 1:
            monkeypatch.setattr(runtime._pool, "submit", pytest.fail)
            monkeypatch.setattr(jobs, "ThreadPoolExecutor", pytest.fail)
        out = f"out{workers}"
        Path(out).mkdir()
        table = run(f"{line.replace('OUT', out)} --workers {workers}")
        results[workers] = results_in(out), None if table is None else table.to_csv()
    assert results[1] == results[3]
    assert "--workers" in run(f"{line} --workers 0", fails=True)

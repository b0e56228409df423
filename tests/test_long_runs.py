"""Runs that are killed, subjects who fail, and workers on a real scheduler."""

import os
import subprocess
import sys
from pathlib import Path

import distributed
import jax.numpy as jnp
import pandas as pd
import psutil
import pytest
from builders import Coin, coin_lists, small_batches  # noqa: F401

import reinstate
from reinstate import StorageError
from reinstate.fitting.search import estimator
from reinstate.models import batching
from reinstate.runs import folder
from reinstate.runs.journal import UNFINISHED

pytestmark = pytest.mark.usefixtures("small_batches")

COUNTS = [(k, 20) for k in range(2, 14)]
MODEL = Coin(attention=1)
QUICK = reinstate.MultiStart(starts=2)
RUNS = {
    "fit": lambda **options: reinstate.fit(
        MODEL, coin_lists(COUNTS), method=QUICK, intervals=True, **options
    ),
    "compare": lambda **options: reinstate.compare(
        [(MODEL, QUICK)], coin_lists(COUNTS[:3]), folds=2, **options
    ),
    "recover": lambda **options: reinstate.recover(
        [(MODEL, QUICK)], coin_lists(COUNTS[:3]), fits=4, lists=[5, 9], **options
    ),
}


@pytest.fixture(autouse=True)
def small_jobs(monkeypatch):
    monkeypatch.setattr(estimator, "LISTS_IN_A_JOB", 40 * estimator.SLOW_FACTOR**2)


def tables(path):
    return {file.name: file.read_bytes() for file in path.glob("*.csv")}


@pytest.mark.parametrize("name", RUNS)
def test_an_interrupted_run_resumes_with_its_work_and_gives_the_same_files(name, tmp_path):
    def interrupt(fraction):
        if fraction > 0.7:
            raise KeyboardInterrupt

    RUNS[name](out=tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        RUNS[name](out=tmp_path / "cut", progress=interrupt)
    with pytest.raises(StorageError, match="unfinished run that differs in"):
        RUNS[name](out=tmp_path / "cut", seed=1)
    kept = {file: file.stat().st_mtime_ns for file in (tmp_path / "cut" / UNFINISHED).glob("*.npz")}

    def unchanged(_fraction):
        assert {file: file.stat().st_mtime_ns for file in kept} == kept

    RUNS[name](out=tmp_path / "cut", progress=unchanged)
    assert kept
    assert tables(tmp_path / "cut") == tables(tmp_path / "whole")
    assert not (tmp_path / "cut" / UNFINISHED).exists()


def test_a_run_that_dies_among_its_last_files_or_leaves_a_short_one_resumes(tmp_path, monkeypatch):
    def dying(path, *more, **options):
        if path.name == "profiles.csv":
            raise KeyboardInterrupt
        write(path, *more, **options)

    write = folder.write_file
    with monkeypatch.context() as patch:
        patch.setattr(folder, "write_file", dying)
        with pytest.raises(KeyboardInterrupt):
            RUNS["fit"](out=tmp_path)
    piece = next((tmp_path / UNFINISHED).glob("*.npz"))
    piece.write_bytes(piece.read_bytes()[:200])
    RUNS["fit"](out=tmp_path)
    pd.testing.assert_frame_equal(reinstate.load(tmp_path, model=MODEL).table, RUNS["fit"]().table)


def test_a_changed_covariate_makes_another_run(tmp_path):
    table = coin_lists(COUNTS[:1]).to_frame()
    reinstate.fit(Fragile(attention=1), table.assign(broken=0), out=tmp_path)
    with pytest.raises(StorageError, match="differs in inputs"):
        reinstate.fit(Fragile(attention=1), table.assign(broken=0.5), out=tmp_path)


class Fragile(Coin):
    def features(self, data):
        return data.study_values("broken")[:, 0]

    def study(self, params, study_list):
        memory = jnp.where(study_list.features == 1, jnp.nan, params["memory"])
        return super().study({**params, "memory": memory}, study_list)


def test_one_subjects_failure_is_recorded_and_the_others_are_kept(tmp_path):
    table = coin_lists(COUNTS[:5]).to_frame()
    data, model = (
        reinstate.read(table.assign(broken=1 * (table["subject"] == 2))),
        Fragile(attention=1),
    )
    reinstate.fit(model, data, out=tmp_path)
    fit = reinstate.load(tmp_path, model=model)
    assert fit.table["subject"].tolist() == [1, 3, 4, 5]
    assert fit.table["memory"].tolist() == pytest.approx([0.1, 0.2, 0.25, 0.3], abs=1e-3)
    assert "The fit of subject 2 failed" in fit.cautions()[0]
    reinstate.write_report(fit, data, tmp_path / "report.html")
    compared = reinstate.compare([model], data, folds=2)
    assert (
        compared.scores.groupby("model")["subject"].unique().map(list).tolist()
        == [[1, 3, 4, 5]] * 2
    )
    with pytest.raises(reinstate.ImpossibleEventError):
        reinstate.fit(model, data.select(subject=2))


def listening_hosts(pid):
    """The addresses that a process and its children listen on."""
    process = psutil.Process(pid)
    return {
        connection.laddr.ip
        for each in (process, *process.children(recursive=True))
        for connection in each.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }


@pytest.mark.slow
def test_two_workers_give_the_local_result_though_one_is_killed(tmp_path):
    search_path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": search_path}
    quiet = {
        "stdout": subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
        "env": environment,
        "cwd": tmp_path,
    }
    options = {
        "n_workers": 0,
        "host": "127.0.0.1",
        "scheduler_port": 0,
        "dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--nthreads", "1"]
        command += [
            "--no-nanny",
            "--no-dashboard",
            "--host",
            "127.0.0.1",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        # Rounding depends on the size of a batch, so the workers must have this process's.
        (tmp_path / "small.py").write_text(
            "from reinstate.models import batching\n"
            f"batching.BATCH_NUMBERS = {batching.BATCH_NUMBERS}\n"
        )
        command += ["--preload", "small.py"]
        workers, alive = [subprocess.Popen(command, **quiet) for _ in range(2)], []

        def kill(fraction):
            alive.append(workers[0].poll() is None)
            if 0 < fraction < 1 and alive[-1]:
                workers[0].kill()
                workers[0].wait()

        try:
            cluster.wait_for_workers(2, timeout=120)
            for process in (os.getpid(), *(worker.pid for worker in workers)):
                assert listening_hosts(process) == {"127.0.0.1"}
            RUNS["fit"](out=tmp_path / "there", scheduler=address, progress=kill)
            there = RUNS["recover"](scheduler=address)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert alive[0]
    assert alive.count(False) >= 4
    RUNS["fit"](out=tmp_path / "here")
    assert tables(tmp_path / "there") == tables(tmp_path / "here")
    pd.testing.assert_frame_equal(there.values, RUNS["recover"]().values)

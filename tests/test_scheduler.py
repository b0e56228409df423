"""A real Dask scheduler on the local host that demands TLS."""

import re
import sys
from pathlib import Path

import dask
import distributed
import pandas as pd
import pytest
from builders import PARAMS, Coin, coin_lists, dataset
from typer.main import get_command

import reinstate
from reinstate import ReinstateError
from reinstate.cli import app, main
from reinstate.runs.jobs import Runner
from reinstate.runs.scheduler import TLSAddress

DATA = coin_lists([(1, 4), (3, 4)])
MODEL = Coin(attention=1)


def write_certificate(folder):
    """The paths of a new self-signed certificate and of its key."""
    made = distributed.Security.temporary()
    cert, key = folder / "cert.pem", folder / "key.pem"
    cert.write_text(made.tls_client_cert)
    key.write_text(made.tls_client_key)
    return cert, key


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def cluster(files):
    cert, key = map(str, files)
    roles = ("client", "scheduler", "worker")
    security = distributed.Security(
        require_encryption=True,
        tls_ca_file=cert,
        **{f"tls_{role}_cert": cert for role in roles},
        **{f"tls_{role}_key": key for role in roles},
    )
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tls://",
        security=security,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


def jobs_done(cluster):
    return sum(worker.state.executed_count for worker in cluster.workers.values())


def test_a_cluster_brings_its_own_certificates(cluster):
    before = jobs_done(cluster)
    fit = reinstate.fit(MODEL, DATA, scheduler=cluster)
    assert fit.table["memory"].tolist() == pytest.approx([0.25, 0.75], abs=1e-3)
    assert jobs_done(cluster) > before


def test_a_client_serves_several_runs_and_stays_open(cluster):
    before = jobs_done(cluster)
    with distributed.Client(cluster, set_as_default=False) as client:
        fits = [reinstate.fit(MODEL, DATA, scheduler=client) for _ in range(2)]
        assert client.status == "running"
    assert jobs_done(cluster) >= before + 2
    for fit in fits:
        pd.testing.assert_frame_equal(fit.table, reinstate.fit(MODEL, DATA).table)
    with pytest.raises(ReinstateError, match="Client is closed"):
        reinstate.fit(MODEL, DATA, scheduler=client)


def test_a_failed_run_leaves_no_jobs_with_the_callers_client(cluster):
    jobs = {str(number): lambda _progress: 1 / 0 for number in range(20)}
    with distributed.Client(cluster, set_as_default=False) as client:
        # The traceback is kept, as a notebook keeps it, and so are the run's variables.
        with pytest.raises(ZeroDivisionError) as _kept:
            Runner(scheduler=client).pieces(jobs)
        assert client.submit(abs, -1).result() == 1
        assert len(client.futures) <= 2


def test_the_command_takes_certificate_files(cluster, files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset(("abc", "cb"), ("abc", "a")).write("lists.csv")
    cert, key = map(str, files)
    command = ["reinstate", "fit", "lists.csv", "--model", "cmr", "--out", "run", "--no-report"]
    command += [f"--set={name}={value}" for name, value in list(PARAMS.items())[1:]]
    command += ["--scheduler", cluster.scheduler_address]
    command += ["--tls-ca-file", cert, "--tls-cert", cert, "--tls-key", key]
    monkeypatch.setattr(sys, "argv", command)
    before = jobs_done(cluster)
    with pytest.raises(SystemExit) as stopped:
        main()
    assert stopped.value.code == 0
    assert jobs_done(cluster) > before
    assert len(reinstate.load("run").table) == 1


def test_every_command_with_a_scheduler_takes_certificates():
    options = {
        name: {option for parameter in command.params for option in parameter.opts}
        for name, command in get_command(app).commands.items()
    }
    assert "--scheduler" in options["fit"]
    for names in options.values():
        assert ("--scheduler" in names) == ({"--tls-ca-file", "--tls-cert", "--tls-key"} <= names)


def test_a_client_without_the_certificate_is_refused(cluster, files, tmp_path):
    address, plain = cluster.scheduler_address, cluster.scheduler_address.replace("tls:", "tcp:")
    (cert, key), (other_cert, other_key) = files, write_certificate(tmp_path)
    refusals = [
        (address, "needs a certificate. Give --tls-ca-file"),
        (plain, "If the scheduler uses TLS"),
        (TLSAddress(address, cert, other_cert, other_key), "trust the same certificates"),
        (TLSAddress(address, other_cert, cert, key), "trust the same certificates"),
        (TLSAddress(address, cert, cert, other_key), "holds the latter's key"),
        (TLSAddress(address, cert, cert), "holds the latter's key"),
        (TLSAddress(address, tmp_path / "absent.pem", cert, key), "absent.pem"),
        (TLSAddress(plain, cert, cert, key), "not encrypted"),
        (8786, "takes an address"),
    ]
    before = jobs_done(cluster)
    with dask.config.set({"distributed.comm.timeouts.connect": "0.5s"}):
        for scheduler, message in refusals:
            with pytest.raises(ReinstateError, match=message):
                reinstate.fit(MODEL, DATA, scheduler=scheduler)
    assert jobs_done(cluster) == before


def test_the_manuals_servers_are_local_or_use_tls():
    page = (Path(__file__).parents[1] / "docs/long-runs.md").read_text(encoding="utf-8")
    servers = re.findall(r"^dask (?:scheduler|worker) .*", page, re.MULTILINE)
    assert servers
    for line in servers:
        # Without this, even --no-dashboard leaves an HTTP port open on every interface.
        assert "--dashboard-address 127.0.0.1:" in line
        assert "--host 127.0.0.1" in line or "$TLS" in line

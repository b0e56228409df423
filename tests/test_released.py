"""What release 0.1.0 saved opens whole, and means what it meant."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import released

import reinstate
from reinstate import StorageError
from reinstate.data.delimited import format_csv

SAVED = Path(__file__).parent / "saved" / "0.1.0"
VECTORS = SAVED / "vectors.txt"
DATA = reinstate.read(SAVED / "data.csv")
NLL = pd.read_csv(SAVED / "nll.csv", keep_default_na=False)
FITS = released.fits(VECTORS)


def copied(name, tmp_path):
    return Path(shutil.copytree(SAVED / name, tmp_path / name))


def contents(folder, pattern="*"):
    return {path.name: path.read_bytes() for path in folder.glob(pattern) if path.is_file()}


def same_tables(result, folder):
    """Whether the result would be saved as the very tables that it was read from."""
    for name, content in result.files().items():
        if name.endswith(".csv"):
            assert content == (folder / name).read_text(encoding="utf-8"), name


@pytest.mark.parametrize("name", [*FITS, "seq2seq-adapted"])
def test_a_fit_scores_as_it_did_and_simulates(name):
    own = FITS[name][0] if name.startswith("own") else None
    fit = reinstate.load(SAVED / name, model=own)
    is_network = not fit.model.parameters
    expected = NLL.loc[NLL["run"] == name, "nll"]
    scored = fit.score(DATA, per="list")["nll"]
    np.testing.assert_allclose(scored, expected, rtol=1e-5 if is_network else 1e-9)
    assert fit.simulate(DATA, repeats=2).correct.any()
    same_tables(fit, SAVED / name)
    assert "reinstate 0.1.0" in fit.methods()


def test_the_draws_and_profiles_open():
    posterior = reinstate.load(SAVED / "cmr-hierarchical").posterior
    assert posterior.posterior["value"].shape == (2, 4, 4, 2)
    assert reinstate.load(SAVED / "cmr-intervals").profiles["subject"].nunique() == 4


@pytest.mark.parametrize("name", ["cmr-formulas", "cmr-source"])
def test_its_table_of_values_brings_its_options(name):
    scored = reinstate.score(reinstate.CMR(), DATA, SAVED / name / "fits.csv", per="list")
    np.testing.assert_allclose(scored["nll"], NLL.loc[NLL["run"] == name, "nll"], rtol=1e-9)


def test_a_network_trained_by_reward_scores_as_it_did(tmp_path):
    result = released.optimize(VECTORS, copied("optimization", tmp_path))
    scored = reinstate.score(result.model, DATA, per="list")["nll"]
    np.testing.assert_allclose(scored, NLL.loc[NLL["run"] == "optimization", "nll"], rtol=1e-5)
    assert len(reinstate.simulate(result.model, DATA)) == len(DATA)
    same_tables(result, SAVED / "optimization")


def test_a_comparison_and_a_recovery_give_the_same_tables():
    same_tables(reinstate.load_comparison(SAVED / "comparison"), SAVED / "comparison")
    same_tables(reinstate.load_recovery(SAVED / "recovery"), SAVED / "recovery")


def test_the_figures_give_the_same_tables(tmp_path):
    fig3 = released.fig3(DATA, VECTORS, copied("fig3", tmp_path))
    for name in ("curves", "rmse", "tests"):
        assert format_csv(getattr(fig3, name)) == (SAVED / f"fig3/{name}.csv").read_text()
    fig6 = released.fig6(VECTORS, copied("optimal-recall", tmp_path))
    assert format_csv(fig6.numbers) == (SAVED / "optimal-recall/fig6.csv").read_text()
    assert contents(tmp_path / "optimal-recall", "fig*") == contents(
        SAVED / "optimal-recall", "fig*"
    )


def test_the_long_table_in_hdf5_is_whole():
    data = reinstate.read(SAVED / "data.h5")
    assert not data.notes
    assert format_csv(data.to_frame()) == (SAVED / "data.csv").read_text()


@pytest.mark.parametrize("name", [x for x in FITS if not x.startswith(("own", "cmr-formulas"))])
def test_the_same_call_opens_a_finished_fit_and_changes_nothing(name, tmp_path):
    model, options = FITS[name]
    fit = reinstate.fit(model, DATA, out=copied(name, tmp_path), progress=pytest.fail, **options)
    assert fit.outcome["versions"]["reinstate"] == "0.1.0"
    assert contents(tmp_path / name) == contents(SAVED / name)


def test_the_same_call_opens_a_finished_study(tmp_path):
    for name, run in (("comparison", released.compare), ("recovery", released.recover)):
        same_tables(run(DATA, copied(name, tmp_path)), SAVED / name)


def test_a_fit_with_uncentred_covariates_is_not_taken_for_a_new_one(tmp_path):
    model, options = FITS["cmr-formulas"]
    with pytest.raises(StorageError, match="differs in model"):
        reinstate.fit(model, DATA, out=copied("cmr-formulas", tmp_path), **options)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("cmr", "fits.csv"),
        ("cmr", "diagnostics.csv"),
        ("cmr-intervals", "profiles.csv"),
        ("cmr-hierarchical", "population.csv"),
        ("cmr-hierarchical", "posterior.nc"),
        ("seq2seq", "weights.safetensors"),
        ("optimization", "history.csv"),
        ("comparison", "heldout.csv"),
        ("comparison", "chance.csv"),
    ],
)
def test_a_file_cut_short_is_named_without_a_checksum(name, file, tmp_path):
    loaders = {"optimization": reinstate.load_optimization, "comparison": reinstate.load_comparison}
    folder = copied(name, tmp_path)
    content = (folder / file).read_bytes()
    at_a_line_break = content.rfind(b"\n", 0, len(content) * 2 // 3) + 1
    for length in (len(content) - 3, at_a_line_break, 0):
        (folder / file).write_bytes(content[:length])
        with pytest.raises(StorageError, match=f"{file} is damaged"):
            loaders.get(name, reinstate.load)(folder)

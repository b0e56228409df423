"""Runs do not mix in a folder, and what a user keeps there is not lost."""

import json
import subprocess
import sys

import pytest
import released
from builders import PARAMS, VECTORS, WORDS, dataset
from matplotlib.figure import Figure

import reinstate
from reinstate import CMR, DataError, ModelError, StorageError
from reinstate.cli import main
from reinstate.report.render import render
from reinstate.runs.signature import is_our_report

QUICK = reinstate.MultiStart(starts=2, steps=5)
DATA = dataset(*(("abcd", recall, who) for who in (1, 2) for recall in ("dcb", "da", "ab", "c")))
RUNS = {
    "fit": lambda **options: reinstate.fit(CMR(), DATA, method=QUICK, **options),
    "compare": lambda **options: reinstate.compare([(CMR(), QUICK)], DATA, folds=2, **options),
    "recover": lambda **options: reinstate.recover([(CMR(), QUICK)], DATA, fits=2, **options),
}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    DATA.write("data.csv")

    def run(line):
        monkeypatch.setattr("sys.argv", ["reinstate", *line.split()])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capsys.readouterr()

    return run


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_a_second_run_is_refused_while_the_first_works(name, tmp_path):
    refusals = []

    def start_another(_fraction):
        with pytest.raises(StorageError, match="another run is using it") as refusal:
            RUNS[name](out=tmp_path, seed=1, overwrite=True)
        refusals.append(refusal)

    first = RUNS[name](out=tmp_path, progress=start_another)
    assert refusals
    assert RUNS[name](out=tmp_path, progress=pytest.fail).files() == first.files()
    assert not list(tmp_path.glob(".*"))


def test_a_killed_run_leaves_no_lock(tmp_path):
    code = (
        "import sys, pathlib; from reinstate.runs.lock import locked\n"
        "with locked(pathlib.Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as other:
        other.stdout.readline()
        with pytest.raises(StorageError, match="another run is using it"):
            RUNS["fit"](out=tmp_path)
        other.kill()
    assert len(RUNS["fit"](out=tmp_path).table) == 2


def test_overwriting_deletes_only_what_a_run_wrote(tmp_path):
    mine = ["posterior.nc", "population.csv", "weights.safetensors"]
    for name in [*mine, "report.html"]:
        (tmp_path / name).write_text("mine")
    RUNS["fit"](out=tmp_path, intervals=True, overwrite=True)
    assert (tmp_path / "report.html").read_text() == "mine"
    with pytest.raises(StorageError, match="differs in intervals"):
        RUNS["fit"](out=tmp_path)
    RUNS["fit"](out=tmp_path, overwrite=True)
    assert not (tmp_path / "profiles.csv").exists()
    (tmp_path / "profiles.csv").write_text("mine")
    RUNS["fit"](out=tmp_path, seed=1, overwrite=True)
    assert all((tmp_path / name).read_text() == "mine" for name in [*mine, "profiles.csv"])
    assert reinstate.load(tmp_path).profiles is None


@pytest.mark.parametrize("line", ["fit --starts 2", "compare --folds 2", "recover --fits 2"])
def test_running_again_keeps_an_edited_report(line, command, tmp_path):
    line += " data.csv --model cmr:method.steps=3 --out run"
    command(line)
    (tmp_path / "run/report.html").write_text("with my notes")
    assert "Kept run" in command(line).err
    assert (tmp_path / "run/report.html").read_text() == "with my notes"


@pytest.mark.parametrize("name", RUNS)
def test_any_loss_from_a_table_is_named_and_overwrite_mends_it(name, tmp_path):
    for file, content in RUNS[name](out=tmp_path).files().items():
        for damaged in (content[:-3], content[: content.rindex("\n", 0, -1) + 1]):
            (tmp_path / file).write_text(damaged)
            with pytest.raises(StorageError, match=f"{file} is damaged"):
                RUNS[name](out=tmp_path)
        (tmp_path / file).write_bytes(content.replace("\n", "\r\n").encode("utf-8-sig"))
    RUNS[name](out=tmp_path, progress=pytest.fail)
    (tmp_path / file).unlink()
    RUNS[name](out=tmp_path, overwrite=True)
    assert (tmp_path / file).read_text() == content


@pytest.mark.parametrize("value", [None, 3, [], "text"])
@pytest.mark.parametrize("entry", ["run", "outcome", "files", "format_version", "run.model"])
def test_a_damaged_run_file_is_named(entry, value, tmp_path):
    RUNS["fit"](out=tmp_path)
    record = json.loads((tmp_path / "run.json").read_text())
    owner, _, key = entry.rpartition(".")
    (record[owner] if owner else record)[key] = value
    (tmp_path / "run.json").write_text(json.dumps(record))
    for attempt in (
        lambda: RUNS["fit"](out=tmp_path),
        lambda: reinstate.load(tmp_path),
        lambda: reinstate.score(CMR(), DATA, tmp_path / "fits.csv"),
    ):
        with pytest.raises(StorageError, match=r"run\.json"):
            attempt()


def test_saved_values_bring_their_options_and_bounds(command, tmp_path):
    model = CMR(choice="softmax", learning_rate=0.3)
    fit = reinstate.fit(model, DATA, method=QUICK, out="run")
    assert reinstate.score(CMR(), DATA, "run/fits.csv")["nll"].equals(fit.score(DATA)["nll"])
    assert reinstate.trace(CMR(), DATA, "run/fits.csv").table.equals(fit.trace(DATA).table)
    for other in (CMR(learn_after_drift=False), reinstate.PaperCMR()):
        with pytest.raises(ModelError, match="read_csv"):
            reinstate.score(other, DATA, "run/fits.csv")

    from_python = reinstate.recover([(CMR(), QUICK)], DATA, "run/fits.csv", fits=2)
    line = "recover data.csv --params run/fits.csv --fits 2 --no-report --model cmr:method.steps=3"
    command(f"{line} --out fixed")
    for recovery in (from_python, reinstate.load_recovery("fixed")):
        assert "learning_rate" not in set(recovery.values["parameter"])
    command(f"{line},learning_rate=0:1 --out freed")
    assert "learning_rate" in set(reinstate.load_recovery("freed").values["parameter"])

    (tmp_path / "run/fits.csv").write_bytes((tmp_path / "run/fits.csv").read_bytes()[:-4])
    with pytest.raises(StorageError, match=r"fits\.csv is damaged"):
        reinstate.score(CMR(), DATA, "run/fits.csv")


class SmallHybrid(reinstate.Hybrid):
    hidden: int = 2
    members: int = 1


@pytest.mark.parametrize(
    "kind", [released.SmallNetwork, pytest.param(SmallHybrid, marks=pytest.mark.slow)]
)
def test_a_subclass_of_a_network_loads_with_its_weights(kind, tmp_path):
    fit = reinstate.fit(kind(), DATA, method=reinstate.Training(steps=1), out=tmp_path)
    assert reinstate.load(tmp_path, model=kind()).score(DATA).equals(fit.score(DATA))
    assert reinstate.score(kind(), DATA, tmp_path / "fits.csv").equals(fit.score(DATA))
    with pytest.raises(StorageError, match="pass that model"):
        reinstate.load(tmp_path)


def test_further_words_need_the_vectors_again(tmp_path):
    model = reinstate.SemanticCMR(vectors=VECTORS, **PARAMS)
    reinstate.fit(model, dataset((WORDS[:3], WORDS[:2])), method=QUICK, out=tmp_path)
    further = dataset((WORDS[1:4], WORDS[2:4]))
    with pytest.raises(DataError, match=r"saved fit has no vector.*w3.*Give made up again"):
        reinstate.load(tmp_path).score(further)
    assert reinstate.load(tmp_path, vectors=VECTORS).score(further)["events"][0] == 3


def test_overwriting_deletes_our_stale_report_and_no_other(command, tmp_path):
    line = "fit data.csv --model cmr --starts 2 --steps 3 --no-report --out run"
    report = tmp_path / "run/report.html"
    assert "Wrote run" in command(line).err
    again = command(line).err
    assert "Opened the finished run" in again
    assert "Wrote" not in again
    assert "Fitted" not in again

    command("report data.csv --fit run")
    ours = report.read_text(encoding="utf-8")
    command(f"{line} --overwrite --seed 1")
    assert not report.exists()
    for seed, mine in enumerate(["mine", ours.replace("<h1>", "<h1>Mine: "), ours + "Notes"], 2):
        report.write_text(mine, encoding="utf-8")
        command(f"{line} --overwrite --seed {seed}")
        assert report.read_text(encoding="utf-8") == mine


def test_our_pictures_and_the_unsigned_pages_of_version_1_are_known(tmp_path):
    picture, page = tmp_path / "training.png", tmp_path / "report.html"
    Figure().savefig(picture)
    assert not is_our_report(picture, 2)
    picture.write_bytes(render(Figure(), "png"))
    assert is_our_report(picture, 2)
    page.write_text("<style>\n:root { --people: #222; --model: #d55e00; }")
    assert is_our_report(page, 1)
    assert not is_our_report(page, 2)
    page.write_text("mine")
    assert not is_our_report(page, 1)


def test_a_copy_in_the_folder_brings_the_options_and_not_the_mask(command, tmp_path, caplog):
    model = CMR(learn_after_drift=False)
    fit = reinstate.fit(model, DATA, method=QUICK, mask="first-recall", out="run")
    expected = fit.score(DATA, mask=None)["nll"]
    text = fit.table.drop(columns="nll").assign(note="checked").to_csv().strip()
    for name in ("run/edited.csv", "elsewhere.csv"):
        (tmp_path / name).write_text(text)
    assert reinstate.score(CMR(), DATA, "run/edited.csv")["nll"].equals(expected)
    assert "options of its fit: learn_after_drift=False" in caplog.text
    assert "fitted with mask=['first-recall']" in caplog.text
    caplog.clear()
    reinstate.score(model, DATA, "run/edited.csv", mask="first-recall")
    plain = reinstate.score(CMR(), DATA, "elsewhere.csv")["nll"]
    assert plain.equals(reinstate.score(CMR(), DATA, fit.table)["nll"])
    assert not plain.equals(expected)
    assert not caplog.text

    fit.table.assign(recall_drift_rate__list=0).to_csv("run/other.csv")
    reinstate.score(CMR(formulas="recall_drift_rate ~ list"), DATA, "run/other.csv")
    assert caplog.text.count("does not bring that fit's options") == 1
    printed = command("score data.csv --model cmr --params run/edited.csv").err
    assert "CMR(learn_after_drift=False)" in printed
    assert "fitted with mask=" in printed

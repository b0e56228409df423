"""Each layout of ../shared/cases/layouts gives the result that its README names."""

import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import reinstate
from reinstate import DataError
from reinstate.cli import app

FIVE = ["subject", "list", "trial_type", "position", "item"]
POOL = {"pool": "../pool.txt"}
CLEAN = {
    "nested.mat": {"variable": "data.exp1"},
    "cell_of_structs.mat": {},
    "bare.mat": POOL,
    "events.mat": {},
    "bids_events": {},
    "wide.csv": {"study_words": "word", "recall_words": "recall"},
    "five_lines.dat": POOL,
    "quail.egg": {},
}
JSPSYCH = {"trial_type": "task", "study_words": "stimulus", "recall_words": "response.Q0"}
TYPED = {
    "one_cell.csv": {"study_words": "words", "recall_words": "response"},
    "typed.csv": {"recall_words": "response", "key": "key.csv"},
    "psychopy": {
        "subject": "participant",
        "list": "lists.thisN",
        "study_words": "word",
        "recall_words": "textbox.text",
    },
    "jspsych.json": JSPSYCH,
    "jspsych.csv": JSPSYCH | {"recall_words": "response"},
    "qualtrics.csv": {"subject": "Q1", "recall_words": "Q2,Q3", "key": "key.csv"},
}
A_ROW_A_WORD = {"position": "serial_position", "item": "word"}


@pytest.fixture(autouse=True)
def in_layouts(shared, monkeypatch):
    monkeypatch.chdir(shared / "cases/layouts")


def five_columns(data):
    table = data.to_frame()[FIVE]
    return table.assign(item=table["item"].str.lower()).to_numpy().tolist()


def clean_rows(**replaced):
    table = pd.read_csv("../clean.csv").replace(replaced)
    return table[FIVE].to_numpy().tolist()


@pytest.mark.parametrize("name", CLEAN)
def test_clean(name):
    assert five_columns(reinstate.read(name, **CLEAN[name])) == clean_rows()


@pytest.mark.parametrize("name", ["excel_cp1252.csv", "excel_utf16.txt"])
def test_excels_encodings(name):
    data = reinstate.read(name)
    assert five_columns(data) == clean_rows(garden="café")
    assert ("assumed to be cp1252" in data.describe()) == ("cp1252" in name)


@pytest.mark.parametrize("name", TYPED)
def test_typed(name):
    expected = clean_rows()
    if name == "psychopy":
        expected = [[subject, number - 1, *rest] for subject, number, *rest in expected]
    corrected = reinstate.read(name, **TYPED[name], spelling=True)
    assert five_columns(corrected) == expected
    assert corrected.to_frame()["typed"].iloc[-1] == "hamer"

    data = reinstate.read(name, **TYPED[name])
    expected[-1][-1] = "hamer"
    assert five_columns(data) == expected
    assert (
        "1 intrusion is close to a word of the list, such as 'hamer' to 'hammer'" in data.describe()
    )


def test_fields_with_other_names():
    data = reinstate.read("other_names.mat", recalls="recalls_matrix", subject="subjects")
    clean = reinstate.read("../clean.csv")
    np.testing.assert_array_equal(data.recalls, clean.recalls)
    np.testing.assert_array_equal(data.presented, clean.presented)
    pd.testing.assert_frame_equal(data.keys, clean.keys)


def test_several_structs_are_named():
    with pytest.raises(DataError, match=r"data\.exp1, data\.exp2"):
        reinstate.read("nested.mat")


def test_no_transition_runs_across_a_gap_in_output_order():
    data = reinstate.read("recalled_order.csv", **A_ROW_A_WORD, output="output_order")
    positions = [row[row > 0].tolist() for row in data.recalls]
    assert positions == [[5, 1, 2, 4], [5, 4, 1], [], [3, 5, 2]]
    crp = reinstate.lag_crp(data).query("subject == 1 and actual > 0")
    assert dict(zip(crp["lag"], crp["actual"], strict=True)) == {-4: 1, -1: 1, 1: 1}


def test_without_order_there_is_a_curve_and_no_more():
    data = reinstate.read("recalled_only.csv", **A_ROW_A_WORD, recalled="recalled")
    curve = reinstate.spc(data).groupby("position")["value"].mean()
    assert curve.tolist() == [0.5, 0.5, 0.25, 0.5, 0.75]
    assert data.correct.sum(axis=1).tolist() == [4, 3, 0, 3]
    with pytest.raises(DataError, match="not in what order"):
        reinstate.lag_crp(data)


@pytest.mark.parametrize(
    "name",
    [
        "nested.mat",
        "other_names.mat",
        "wide.csv",
        "recalled_order.csv",
        "recalled_only.csv",
        *TYPED,
    ],
)
def test_the_suggested_command_gives_the_curve(name):
    with pytest.raises(DataError) as refusal:
        reinstate.read(name)
    program, *arguments = shlex.split(str(refusal.value).splitlines()[-1])
    assert program == "reinstate"
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    actual = [int(line.split(",")[-2]) for line in result.stdout.splitlines()[1:]]
    hammer = 0 if name in TYPED else 1
    assert actual == [2, 1, 0, 2, 2, 0, hammer, 1, 0, 1]


@pytest.mark.parametrize(
    ("name", "lists", "recall"),
    [("Immed", 701, 0.360), ("Delay", 664, 0.239), ("Ltr0", 648, 0.422), ("Ltr3", 542, 0.319)],
)
def test_howard_and_kahanas_files(shared, name, lists, recall):
    data = reinstate.read(shared / f"data/classic/{name}.dat")
    assert len(data) == lists
    assert data.correct.sum() / (12 * lists) == pytest.approx(recall, abs=5e-4)
    assert (reinstate.irt(data)["value"].dropna() > 0).all()


def test_polyns_nested_struct(shared):
    data = reinstate.read(shared / "data/classic/PolyEtal09.mat", variable="data.full")
    assert (len(data.subjects), len(data)) == (45, 1394)
    assert data.correct.sum() / (24 * 1394) == pytest.approx(0.477, abs=5e-4)
    assert data.level("pres_task") == "study"


def test_spelling_agrees_with_a_lab_on_participants_it_was_not_tuned_on(shared):
    def recalled_words(data):
        table = data.to_frame()
        correct = table[table["trial_type"] == "recall"][data.correct[data.recalls != 0]]
        return {tuple(row) for row in correct[["subject", "list", "item"]].to_numpy()}

    typed = pd.read_csv(shared / "data/typed/typed.csv", keep_default_na=False)
    typed = typed.merge(pd.read_csv(shared / "data/typed/corrected.csv", keep_default_na=False))
    typed = typed[typed["participant"].isin(typed["participant"].unique()[40:])]
    by_lab, exact = set(), set()
    for row in typed.itertuples():
        for found, text in ((by_lab, row.corrected), (exact, row.response)):
            words = set(text.split(";")) & set(row.words.split(";"))
            found |= {(row.participant, row.trial, word) for word in words}
    options = {"subject": "participant", "list": "trial", "study_words": "words"}
    ours = recalled_words(reinstate.read(typed, **options, recall_words="response", spelling=True))
    assert len(ours ^ by_lab) <= 0.3 * len(exact ^ by_lab)

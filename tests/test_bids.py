"""BIDS data sets as they are really published."""

import pandas as pd
import pytest

from reinstate import DataError, read

FIRST, SECOND = ("abcd", "dxa"), ("efgh", "he")
RECALLS = [[4, -1, 1, 0], [4, 1, 0, 0]]


def one_list(trial, studied, recalled):
    rows = [("WORD", trial, word) for word in studied]
    if recalled is not None:
        rows += [("REC_START", trial, None), *(("REC_WORD", trial, word) for word in recalled)]
    return rows


START = [("SESS_START", None, None)]
SESSION = START + one_list(1, *FIRST) + one_list(2, *SECOND)


def events(rows=SESSION, **columns):
    table = pd.DataFrame(rows, columns=["trial_type", "trial", "item_name"], dtype=object)
    return table.assign(**{"mstime": 1000 * table.index} | columns)


def folder_of(path, files):
    for name, table in files.items():
        table.to_csv(path / f"{name}_task-fr_beh.tsv", sep="\t", na_rep="n/a", index=False)
    return path


def assert_two_lists(data):
    assert data.recalls.tolist() == RECALLS
    assert data.lists["list"].tolist() == [1, 2]


@pytest.mark.parametrize("filler", [None, -999, 1])
def test_list_counts_something_else(tmp_path, filler):
    table = events([*SESSION, ("PROB", None, None)], list=[filler] * len(SESSION) + [7])
    assert_two_lists(read(folder_of(tmp_path, {"sub-1": table})))


def test_trial_counts_something_else(tmp_path):
    table = events().rename(columns={"trial": "list"})
    for trial in (None, table.index + 1):
        assert_two_lists(read(folder_of(tmp_path, {"sub-1": table.assign(trial=trial)})))


def test_list_and_trial_that_are_both_possible_are_refused(tmp_path):
    rows = one_list(1, "ab", "") + one_list(2, "cd", "c")
    folder = folder_of(tmp_path, {"sub-1": events(rows, list=1)})
    with pytest.raises(DataError, match=r"list=trial.*list=list"):
        read(folder)
    assert [len(read(folder, list=name)) for name in ("trial", "list")] == [2, 1]


@pytest.mark.parametrize("label", ["1", "01"])
def test_ids_that_a_file_lacks_come_from_its_name(tmp_path, label):
    files = {
        f"sub-1_ses-{label}": events(subject=1, session=1),
        f"sub-2_ses-{label}": events(subject=None, session=None),
        f"sub-3_ses-{label}": events(session=[None] * 5 + [1] * (len(SESSION) - 5)),
    }
    keys = read(folder_of(tmp_path, files)).keys
    assert keys.to_numpy().tolist() == [[s, 1, n] for s in (1, 2, 3) for n in (1, 2)]


def test_a_session_that_nothing_names_is_no_session(tmp_path):
    assert "session" not in read(folder_of(tmp_path, {"sub-1": events(session=None)})).keys


@pytest.mark.parametrize(
    ("name", "key", "message"),
    [
        ("sub-1_ses-2", "session", "ses-2.*session 1"),
        ("sub-2_ses-1", "subject", "sub-2.*subject 1"),
    ],
)
def test_a_column_that_contradicts_the_name_is_refused(tmp_path, name, key, message):
    table = events(subject=1, session=1)
    folder = folder_of(tmp_path, {name: table})
    with pytest.raises(DataError, match=f"{message}.*{key}={key}"):
        read(folder)
    assert read(folder, **{key: key}).keys[key].tolist() == [1, 1]
    assert_two_lists(read(folder_of(tmp_path, {"sub-1_ses-1": table}), skip_faulty=True))


def test_ids_may_be_spelt_otherwise_than_in_the_name(tmp_path):
    data = read(folder_of(tmp_path, {"sub-LTP063_ses-pre": events(subject=63, session=1)}))
    assert data.keys.to_numpy().tolist() == [[63, 1, 1], [63, 1, 2]]


def test_vocalisations_are_no_intrusions_unless_they_were_studied(tmp_path):
    rows = one_list(1, "abcd", ["<>", "d", "x", "VV", "a"]) + one_list(2, "efgh", "h!eV")
    data = read(folder_of(tmp_path, {"sub-1": events(rows)}))
    assert_two_lists(data)
    assert "Left out 4 vocalisations" in data.describe()
    assert "gap" not in data.describe()
    letters = read(folder_of(tmp_path, {"sub-1": events(one_list(1, "UV", "V"))}))
    assert letters.recalls.tolist() == [[2, 0]]


BEFORE, AFTER = START + one_list(1, *FIRST), one_list(2, *SECOND)
INTERRUPTED = {
    "the same words": events(BEFORE + one_list(2, "ef", None) + START + AFTER),
    "other words": events(BEFORE + one_list(2, "yz", None) + START + AFTER),
    "no mark": events(BEFORE + one_list(2, "ef", None) + AFTER),
    "in recall": events(BEFORE + one_list(2, "wxyz", "z") + AFTER),
    "clock set back": events(
        BEFORE + one_list(2, "yz", None) + START + AFTER, mstime=[*range(11), *range(8)]
    ),
    "serial positions": events(
        BEFORE + one_list(2, "yz", None) + AFTER,
        serialpos=[0, 1, 2, 3, 4, 0, 4, 0, 1, 1, 2, 1, 2, 3, 4, 0, 4, 1],
    ),
    "never finished": events(BEFORE + one_list(2, "ef", None)),
}


@pytest.mark.parametrize("form", INTERRUPTED)
def test_an_interrupted_list_is_refused_or_left_out(tmp_path, form):
    folder = folder_of(tmp_path, {"sub-1": INTERRUPTED[form], "sub-2": events()})
    with pytest.raises(DataError, match=r"subject 1, list 2.*(restarted|broken off).*skip_faulty"):
        read(folder)
    data = read(folder, skip_faulty=True)
    assert data.keys.to_numpy().tolist() == [[1, 1], [2, 1], [2, 2]]
    assert data.recalls.tolist() == [RECALLS[0], *RECALLS]


def test_a_restart_between_lists_and_a_word_studied_twice_are_no_faults(tmp_path):
    rows = BEFORE + START + one_list(2, "eefg", "g") + one_list(3, "ijkil", "")
    assert read(folder_of(tmp_path, {"sub-1": events(rows)})).list_lengths.tolist() == [4, 4, 5]


@pytest.mark.parametrize("second", [1, 2])
@pytest.mark.parametrize("runs", [("1", "2"), ("2", "10"), ("09", "10")])
def test_lists_are_counted_through_runs(tmp_path, runs, second):
    files = {
        f"sub-1_run-{runs[0]}": events(one_list(1, *FIRST)),
        f"sub-1_run-{runs[1]}": events(one_list(second, *SECOND)),
    }
    data = read(folder_of(tmp_path, files))
    assert_two_lists(data)
    assert data.lists["run"].tolist() == [int(run) for run in runs]


def test_one_table_of_several_subjects_and_runs():
    parts = [
        events(START + one_list(1, *lists), subject=subject, run=run)
        for subject in (1, 2)
        for run, lists in ((1, FIRST), (2, SECOND))
    ]
    data = read(pd.concat(parts))
    assert data.recalls.tolist() == RECALLS * 2
    assert data.keys.to_numpy().tolist() == [[1, 1], [1, 2], [2, 1], [2, 2]]
    assert data.to_frame()["rt_ms"].dropna().tolist() == [1000, 2000, 3000, 1000, 2000] * 2


def test_rows_are_put_in_the_order_of_time(tmp_path):
    assert_two_lists(read(folder_of(tmp_path, {"sub-1": events().sample(frac=1, random_state=0)})))

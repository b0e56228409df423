"""MATLAB structs of other forms, five-line files, BIDS events and quail's eggs."""

import pickle
import shlex

import h5py
import numpy as np
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

import reinstate
from reinstate import DataError
from reinstate.cli import app

SHORT = {"subject": [[1], [1]], "recalls": [[3, 1], [2, 0]], "listLength": 3}
LONG = {"subject": [[1], [2]], "recalls": [[4, -1, 1], [0, 0, 0]], "listLength": 4}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read_mat(variables, **options):
    savemat("a.mat", variables)
    return reinstate.read("a.mat", **options)


def cells(*values):
    array = np.empty(len(values), dtype=object)
    array[:] = values
    return array


def struct_array(*structs):
    array = np.empty(len(structs), dtype=[(name, object) for name in structs[0]])
    for index, struct in enumerate(structs):
        array[index] = tuple(np.array(value) for value in struct.values())
    return array


def codes(data):
    return [row[row != 0].tolist() for row in data.recalls]


@pytest.mark.parametrize("holder", [cells, struct_array])
def test_structs_with_other_lengths_and_the_same_subjects_are_one_data_set(holder):
    data = read_mat({"data": holder(SHORT | {"trial": [[1], [2]]}, LONG | {"trial": [[1], [1]]})})
    assert data.keys.to_numpy().tolist() == [[1, 1], [1, 2], [1, 3], [2, 1]]
    assert data.list_lengths.tolist() == [3, 3, 4, 4]
    assert codes(data) == [[3, 1], [2], [4, -1, 1], []]
    assert data.lists["struct"].tolist() == [1, 1, 2, 2]


def test_a_struct_for_each_subject_needs_no_ids():
    no_id = {"recalls": SHORT["recalls"], "listLength": 3}
    data = read_mat({"data": cells(no_id, np.zeros((0, 0)), no_id)})
    assert data.lists["subject"].tolist() == [1, 1, 2, 2]
    named = [no_id | {"subject": name, "group": "old"} for name in ("ab", "cd")]
    data = read_mat({"data": cells(*named)})
    assert data.lists[["subject", "group"]].to_numpy().tolist()[1:3] == [
        ["ab", "old"],
        ["cd", "old"],
    ]
    assert codes(read_mat({"data": cells(SHORT, LONG)}, variable="data{2}")) == [[4, -1, 1], []]


def test_a_field_or_a_file_for_each_subject(tmp_path):
    no_id = {"recalls": SHORT["recalls"], "listLength": 3}
    with pytest.raises(DataError, match=r"variable='data\.s\*'"):
        read_mat({"data": {"s01": no_id, "s02": no_id}})
    assert reinstate.read("a.mat", variable="data.s*").subjects.tolist() == [1, 2]
    (tmp_path / "all").mkdir()
    for name in ("p1", "p2"):
        savemat(f"all/{name}.mat", {"data": no_id})
    assert reinstate.read("all").lists["subject"].tolist() == ["p1", "p1", "p2", "p2"]


def test_a_struct_for_each_list():
    lists = [{"subject": 1, "recalls": each, "listLength": 3} for each in ([3, 1], [2], [])]
    for holder in (cells, struct_array):
        assert codes(read_mat({"data": holder(*lists)})) == [[3, 1], [2], []]


def test_fields_with_other_names():
    struct = {"who": [[7], [8]], "shown": [[11, 12, 13], [21, 22, 23]], "said": [[13, 99], [21, 0]]}
    names = {"subject": "who", "presented": "shown", "recalls": "said"}
    assert codes(read_mat({"a": {"b": struct}}, **names, codes="words")) == [[3, -1], [1]]
    with pytest.raises(DataError, match="13 is no position in its list"):
        read_mat(struct, **names)
    with pytest.raises(DataError, match=r"no field 'whom'. Did you mean 'who'"):
        read_mat(struct, **names | {"subject": "whom"})
    assert codes(read_mat({"m": [[3, 1], [2, 0]]}, recalls="m", length=3)) == [[3, 1], [2]]


@pytest.mark.parametrize(
    ("variables", "found"),
    [
        ({"recall_matrix": [[2, 0], [2, 0]]}, r"recall_matrix \(2 by 2\)"),
        ({"d": {"subj": [[1], [2]], "recalls": [[2, 0], [2, 0]], "listLength": 2}}, r"subj \(2\)"),
        ({"d": {"a": {"subject": 1, "resp": [[2, 0], [2, 0]], "listLength": 2}}}, r"d\.a\.resp"),
    ],
)
def test_what_was_found_is_shown_with_a_command_that_runs(variables, found):
    with pytest.raises(DataError, match=found) as refusal:
        read_mat(variables)
    _, *arguments = shlex.split(str(refusal.value).splitlines()[-1])
    lines = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout.splitlines()
    assert [float(line.split(",")[-3]) for line in lines[1:3]] == [0, 1]


def test_a_matrix_with_three_axes_is_refused_with_its_shape():
    with pytest.raises(DataError, match="2 by 2 by 3"):
        read_mat({"recalls": np.ones((2, 2, 3)), "subject": [1, 2], "listLength": 3})


def test_events_keep_their_ids_and_times():
    events = [
        {"subject": "s1", "session": 0, "list": 1, "type": kind, "itemno": number, "rectime": time}
        for kind, number, time in (("WORD", 5, -999), ("WORD", 9, -999), ("REC_WORD", 9, 1500))
    ]
    data = read_mat({"events": struct_array(*events)})
    assert codes(data) == [[2]]
    assert data.to_frame()["rt_ms"].dropna().tolist() == [1500]


FIVE_LINES = "7 1 1\n5 6 8\n3 -101\n8 2\n900 1500\n\n7 2 2\n1 2 3\n\n\n\n\n"


@pytest.mark.parametrize(
    "text",
    [FIVE_LINES, FIVE_LINES.strip(), FIVE_LINES.replace("1500\n", "1500").replace("\n", "\r\n")],
)
def test_five_lines(tmp_path, text):
    (tmp_path / "a.dat").write_bytes(text.encode())
    data = reinstate.read("a.dat")
    assert codes(data) == [[3, -1], []]
    recalls = data.to_frame().query("trial_type == 'recall'")
    assert recalls[["item", "rt_ms"]].to_numpy().tolist() == [["8", 900], ["2", 1500]]


def test_a_dat_file_may_be_damaged_a_matrix_or_a_table(tmp_path):
    (tmp_path / "a.dat").write_text(FIVE_LINES.replace("8 2\n", "8\n"))
    with pytest.raises(DataError, match=r"line 1.*lines have 3, 3, 2, 1, 2 numbers"):
        reinstate.read("a.dat")
    (tmp_path / "a.dat").write_text("3 1\n2 0\n")
    assert codes(reinstate.read("a.dat", length=3)) == [[3, 1], [2]]
    (tmp_path / "a.dat").write_text("subject,list,trial_type,position,item\n1,1,study,1,a\n")
    assert codes(reinstate.read("a.dat")) == [[]]


def test_bids_events_that_two_recordings_share_are_read_once(tmp_path):
    rows = "trial_type\ttrial\titem_name\nWORD\t1\tA\nWORD\t1\tB\nREC_WORD\t1\tB\n"
    for kind in ("eeg", "meg"):
        (tmp_path / "sub-1" / kind).mkdir(parents=True)
        (tmp_path / f"sub-1/{kind}/sub-1_task-fr_events.tsv").write_text(rows)
    assert codes(reinstate.read(tmp_path)) == [[2]]
    (tmp_path / "sub-1/sub-1_task-fr_beh.tsv").write_text(
        rows.replace("D\t1\tB\nREC", "D\t1\tC\nREC")
    )
    assert codes(reinstate.read(tmp_path)) == [[-1]]


def store(group, name, value):
    """Store a value as quail does: lists and dictionaries as groups, and the rest as attributes."""
    if not isinstance(value, list | dict):
        group.attrs[name] = np.bytes_(value.encode()) if isinstance(value, str) else value
        return
    inner = group.create_group(name)
    inner.attrs["TITLE"] = np.bytes_(f"{type(value).__name__}:{len(value)}")
    if isinstance(value, list):
        value = {f"i{index}": each for index, each in enumerate(value)}
    for key, each in value.items():
        store(inner, key, each)


def write_egg(**contents):
    with h5py.File("a.egg", "w") as file:
        for name, value in contents.items():
            store(file, name, value)


def test_an_egg_keeps_features_and_groups_and_drops_padding():
    words = [f"é{number}" for number in range(12)]
    studied = [{"item": word, "size": len(word), "color": [0, 0, 1]} for word in words]
    nothing = [{"item": np.nan}] * 3
    recalled = [{"item": "é10"}, {"item": np.nan}, {"item": "é1"}, {"item": np.nan}]
    write_egg(
        pres=[[studied, studied], [studied, nothing]],
        rec=[[recalled, nothing], [recalled, nothing]],
        subjgroup=["young", "old"],
    )
    data = reinstate.read("a.egg")
    assert codes(data) == [[11, -1, 2], [], [11, -1, 2]]
    assert data.lists["subjgroup"].tolist() == ["young", "young", "old"]
    assert data.study_values("size")[0].tolist() == [2] * 10 + [3] * 2
    assert "color" in data.describe()


def test_nothing_in_an_egg_is_unpickled_or_fetched(tmp_path):
    (tmp_path / "a.egg").write_bytes(pickle.dumps({"pres": []}))
    with pytest.raises(DataError, match="are pickles"):
        reinstate.read("a.egg")
    write_egg(pres=[[[{"item": pickle.dumps("cat", 0).decode()}]]], rec=[[[]]])
    with pytest.raises(DataError, match="pickled values"):
        reinstate.read("a.egg")
    write_egg(rec=[[[]]])
    with h5py.File("a.egg", "a") as file:
        file["pres"] = h5py.ExternalLink("other.h5", "/")
    with pytest.raises(DataError, match="links to another file"):
        reinstate.read("a.egg")

import gzip

import numpy as np
import pandas as pd
import pytest
from builders import long_table
from hypothesis import given
from hypothesis import strategies as st

import reinstate
from reinstate import DataError, StorageError
from reinstate.data import delimited, files

CLEAN = """subject,list,trial_type,position,item,condition
1,1,study,1,cat,fast
1,1,study,2,dog,fast
1,1,study,3,owl,fast
1,1,recall,1,owl,fast
1,1,recall,2,elk,fast
1,1,recall,3,cat,fast
1,1,recall,4,owl,fast
2,1,study,1,ant,slow
2,1,study,2,bee,slow
"""
HEADER, *ROWS = CLEAN.splitlines()


def read_text(folder, text):
    path = folder / "lists.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return reinstate.read(path)


AS_SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("slow\n", "slow\n\n,,,,,\n  \n"),
    "title": 'Recall study; pilot\n"Exported, 2026",,,,,,,,,\n\n' + CLEAN,
    "excel's sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "header spelling": "\n".join([" Subject ,LIST,Trial Type,Position,Item,condition", *ROWS]),
    "case and spaces": CLEAN.replace("recall,1,owl", "Recall ,1, OWL\xa0"),
    "pasted characters": CLEAN.replace("1,1,recall,1,owl", "\uff11,1,recall,1,\uff4fw\u200bl"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted": "\n".join(",".join(f'"{c}"' for c in row.split(",")) for row in [HEADER, *ROWS]),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": "\n".join([HEADER, *(row + "," for row in ROWS)]),
    "shuffled": "\n".join([HEADER, *ROWS[::-1]]),
    "floats": CLEAN.replace("1,1,recall,1,", "1.0,1.0,recall,1.0,"),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them_give_the_clean_result(tmp_path, form):
    data = read_text(tmp_path, AS_SAVED[form])
    assert data.presented.tolist() == [[1, 2, 3], [1, 2, 0]]
    assert data.recalls.tolist() == [[3, -1, 1, 3, 0], [0, 0, 0, 0, 0]]
    assert data.lists.to_dict("list") == {
        "subject": [1, 2],
        "list": [1, 1],
        "condition": ["fast", "slow"],
    }
    assert data.error_counts() == {"repeats": 1, "intrusions": 1}


BAD = {
    "missing column": (CLEAN.replace("trial_type", "phase"), "no column is named 'trial_type'"),
    "empty file": ("\n", "is empty"),
    "header only": (HEADER, "no rows"),
    "column twice": (CLEAN.replace("condition", "Item"), "two columns are named 'item'"),
    "unknown phase": (CLEAN.replace("study,3", "math,3"), r"row 4 \(subject 1, list 1\).*'math'"),
    "rows below a title": ("Title\n\n" + CLEAN.replace("study,3", "math,3"), "row 6 "),
    "text position": (CLEAN.replace("study,3", "study,x"), "row 4.*position is 'x'"),
    "half position": (CLEAN.replace("study,3", "study,2.5"), "row 4.*whole numbers"),
    "position zero": (CLEAN.replace("study,1,ant", "study,0,ant"), "row 9.*from 1"),
    "position twice": (CLEAN.replace("study,3", "study,2"), "second study row.*session column"),
    "output twice": (CLEAN.replace("recall,4", "recall,3"), "row 8.*second recall row"),
    "gap": (CLEAN.replace("study,3", "study,4"), "row 4.*before position 4 is missing"),
    "no study": (CLEAN + "3,1,recall,1,ant,slow\n", "subject 3, list 1.*no study rows"),
    "no subject": (CLEAN.replace("2,1,study,2", ",1,study,2"), "row 10: subject is empty"),
    "id case": (CLEAN.replace("\n1,", "\ns1,").replace("\n2,", "\nS1,"), "row 9.*letter case"),
    "no item": (CLEAN.replace("elk", ""), "row 6.*item is empty"),
    "case apart": (CLEAN.replace("dog", "Cat"), "row 3.*another letter case"),
    "one cell over": (CLEAN.replace("elk", "elk,red"), "row 6.*more cells"),
    "cells over": (CLEAN.replace("elk", "elk,red,big"), "line 6"),
    "cells over in the first row": (CLEAN.replace("1,cat", "1,cat,red,big"), "line 2"),
    "open quote": (CLEAN.replace("elk", '"elk'), "unclosed quote"),
    "two open quotes": (CLEAN.replace("owl", '"owl', 2), "row 4.*unclosed quote"),
    "nul": (CLEAN.replace("elk", "cat\0s"), "line 6.*UTF-8"),
    "no encoding of Excel's": (CLEAN.encode().replace(b"elk", b"\x81lk"), "not UTF-8"),
    "utf-16 with no mark": (CLEAN.encode("utf-16-le"), "UTF-8"),
}


@pytest.mark.parametrize("fault", BAD)
def test_bad_input_is_named_with_its_file(tmp_path, fault):
    text, message = BAD[fault]
    with pytest.raises(DataError, match=rf"lists\.csv.*{message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8", "utf-8-sig"])
def test_excels_encodings_give_the_same_words(tmp_path, encoding):
    data = read_text(tmp_path, CLEAN.replace("cat", "œuf’s").encode(encoding))
    assert "œuf’s" in data.vocabulary
    assert any("cp1252" in note for note in data.notes) == (encoding == "cp1252")


def test_missing_and_damaged_files(tmp_path):
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:40])
    for name in ("absent.csv", "cut.csv.gz", "."):
        with pytest.raises(DataError, match="cannot be read"):
            reinstate.read(tmp_path / name)
    with pytest.raises(DataError, match="Did you mean 'example:peers'"):
        reinstate.read("example:peer")


def test_limits(tmp_path, monkeypatch):
    words = [f"w{i}" for i in range(501)]
    assert reinstate.read(long_table((words[:500], []))).list_lengths.tolist() == [500]
    with pytest.raises(DataError, match="at most 500 study rows"):
        reinstate.read(long_table((words, [])))
    with pytest.raises(DataError, match="2000 recall rows"):
        reinstate.read(long_table(("a", "a" * 2001)))
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(CLEAN.encode() * 100))
    with pytest.raises(DataError, match="limit"):
        reinstate.read(tmp_path / "big.csv.gz")


def test_words_and_ids_are_text_whatever_they_look_like(tmp_path):
    words = ["NA", "null", "nan", "None", "TRUE", "007", "7", "1e3", "1000"]
    table = long_table((words, words[::-1], "007"), (words, ["7"], "7"), ("a", "", "LTP063"))
    data = read_text(tmp_path, table.assign(code="0012").to_csv(index=False))
    assert data.subjects.tolist() == ["007", "7", "LTP063"]
    assert data.words[0].tolist() == words
    assert data.recalls[0].tolist() == [9, 8, 7, 6, 5, 4, 3, 2, 1, 0]
    assert data.select(subject=7).recalls.tolist() == [[7, 0]]
    assert set(data.lists["code"]) == {"0012"}


def test_lists_restart_in_each_session():
    sessions = [
        long_table(("ab", "b")).assign(session=2),
        long_table(("cde", "c")).assign(session=1),
    ]
    data = reinstate.read(pd.concat(sessions))
    assert data.keys.to_numpy().tolist() == [[1, 1, 1], [1, 2, 1]]
    assert data.list_lengths.tolist() == [3, 2]


def test_a_data_frame_is_not_changed_and_cannot_change_the_data():
    table = long_table(("ab", "b"))
    table["item"] = table["item"].astype("category")
    before, data = table.copy(), reinstate.read(table)
    pd.testing.assert_frame_equal(table, before)
    for frame in (table, data.to_frame(), data.lists):
        frame.loc[0, "list"] = 99
    assert data.to_frame()["list"].tolist() == [1, 1, 1]
    assert data.lists["list"].tolist() == [1]
    with pytest.raises(ValueError, match="read-only"):
        data.recalls[0, 0] = 1


def test_selection(tmp_path):
    data = read_text(tmp_path, CLEAN)
    slow = data.select(condition="slow")
    assert slow.presented.tolist() == [[1, 2]]
    assert slow.to_frame()["item"].tolist() == ["ant", "bee"]
    assert data.select(data.lists["subject"] < 2).subjects.tolist() == [1]
    assert len(data.select(subject=["1", 2])) == 2
    refusals = {
        "Did you mean 'condition'": {"conditon": "slow"},
        "no list has condition 'medium'": {"condition": ["slow", "medium"]},
        "changes within a list": {"item": "cat"},
        "no list meets": {"condition": "slow", "subject": 1},
    }
    for message, values in refusals.items():
        with pytest.raises(DataError, match=message):
            data.select(**values)
    with pytest.raises(DataError, match="True or False"):
        data.select([0, 1])


WORDS = st.text("aé'\"=+-@,;#\\ 0", min_size=1, max_size=4).map(lambda w: " ".join(w.split()))


@given(st.lists(WORDS.filter(bool), min_size=1, max_size=6), st.sampled_from([".csv", ".csv.gz"]))
def test_any_text_survives_writing_and_reading(tmp_path, words, suffix):
    data = reinstate.read(long_table((words, words[::2], words[0])))
    data.write(tmp_path / f"lists{suffix}", overwrite=True)
    pd.testing.assert_frame_equal(
        reinstate.read(tmp_path / f"lists{suffix}").to_frame(), data.to_frame()
    )


def test_written_text_is_never_a_formula():
    table = pd.DataFrame({"=h": ["=1+1", "@A1", "-x", "+1", "'=a", "-3"], "lag": -1})
    cells = [line.split(",") for line in delimited.format_csv(table).splitlines()]
    assert [row[0] for row in cells] == ["'=h", "'=1+1", "'@A1", "'-x", "'+1", "''=a", "-3"]
    assert cells[1][1] == "-1"


def test_writing_keeps_a_file_with_other_content(tmp_path):
    data = read_text(tmp_path, "Title\n" + CLEAN)
    with pytest.raises(StorageError, match="overwrite"):
        data.write(tmp_path / "lists.csv")
    assert (tmp_path / "lists.csv").read_text() == "Title\n" + CLEAN
    for _ in range(2):
        data.write(tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_text() == CLEAN


def test_the_171_subject_set(shared):
    data = reinstate.read(shared / "data/peers/peers_exp1_171.csv.gz")
    assert (len(data.subjects), len(data)) == (171, 16_384)
    assert (data.recalls[:, 0] == 0).sum() == 4
    assert set(np.unique(data.study_values("task"))) == {-1, 0, 1}
    published = {
        reinstate.spc: ".703 .651 .609 .585 .567 .545 .532 .524 .515 .528 .540 .548 .605 .673 "
        ".821 .945",
        reinstate.pfr: ".058 .010 .006 .006 .005 .005 .005 .006 .008 .012 .021 .030 .060 .079 "
        ".184 .505",
    }
    for measure, values in published.items():
        pooled = reinstate.summarize(measure(data))
        expected = [float(value) for value in values.split()]
        np.testing.assert_allclose(pooled["actual"] / pooled["possible"], expected, atol=5.1e-4)


def test_changing_a_derived_array_leaves_the_data_alone(tmp_path):
    data = read_text(tmp_path, CLEAN)
    for derived in (data.correct, data.list_lengths, data.response_counts):
        derived[:] = 0
    assert data.correct.tolist() == [[True, False, True, False, False], [False] * 5]
    assert data.list_lengths.tolist() == [3, 2]
    assert data.response_counts.tolist() == [4, 0]

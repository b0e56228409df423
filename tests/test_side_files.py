"""Word pools and files of subject ids, with and without headers."""

import numpy as np
import pandas as pd
import pytest
from builders import VECTORS, long_table
from hypothesis import given
from hypothesis import strategies as st

from reinstate import DataError, read
from reinstate.training.reward.pool import word_pool

WORDS = ["ant", "bee", "cat", "dog", "elk", "fox", "gnu", "hen"]
# The last word is not used, so a shift by one would go unnoticed.
IDS = long_table(([3, 1, 7], [7, 2]))
NAMED = ["cat", "ant", "gnu", "gnu", "bee"]


def lines(template, start=1):
    return "".join(template.format(n=n, word=word) + "\n" for n, word in enumerate(WORDS, start))


def saved(folder, text):
    (folder / "side.txt").write_bytes(text.encode())
    return folder / "side.txt"


PLAIN = lines("{word}")
POOLS = {
    "plain": PLAIN,
    **{
        f"header {header}": f"{header}\n{PLAIN}"
        for header in (
            "word",
            "Words",
            "ITEM",
            "item_name",
            "Stimulus",
            "Wort",
            "Word pool",
            "Name",
            "NOUN",
            "x",
        )
    },
    "title": "Recall pilot\n\nword\n" + PLAIN,
    "named title": "Toronto noun pool\n" + PLAIN,
    "comments": "# saved today\nsep=,\n" + PLAIN,
    "windows": "\ufeff" + ("word\n" + PLAIN).replace("\n", "\r\n"),
    "blank lines around": "\n" + PLAIN + "\n\n",
    "double spaced": lines("{word}\n"),
    "quotes and trailing commas": lines('"{word}",'),
    "one line": ", ".join(WORDS),
    **{f"id{mark}word": lines(f"{{n}}{mark}{{word}}") for mark in (",", ";", "\t", "|", " ", ". ")},
    "word, id": lines("{word},{n}"),
    "word id": lines("{word} {n}"),
    "leading zeros": lines("00{n},{word}"),
    "shuffled": "\n".join(lines("{word},{n}").split()[::-1]),
    "shuffled with header": "Word\tItem No\n" + "\n".join(lines("{word}\t{n}").splitlines()[::-1]),
    "unknown headers": "Lfd;Begriff\n" + lines("{n};{word}"),
    "frequencies": "word,frequency\n" + lines("{word},{n}00"),
    "categories": "category,category_id,word,id\n" + lines("animal,1,{word},{n}"),
    "R": '"","x"\n' + lines('"{n}","{word}"'),
    "pandas": ",id,word\n" + "".join(f"{n},{n + 1},{word}\n" for n, word in enumerate(WORDS)),
}


@pytest.mark.parametrize("form", POOLS)
def test_a_pool_names_the_same_words_however_it_is_saved(tmp_path, form):
    path = saved(tmp_path, POOLS[form])
    table = read(IDS, pool=path).to_frame()
    assert table["item"].tolist() == NAMED
    assert table["item_id"].tolist() == [3, 1, 7, 7, 2]
    assert sorted(word_pool(path, VECTORS)) == WORDS


def test_a_header_is_noted(tmp_path, caplog):
    path = saved(tmp_path, "word\n" + PLAIN)
    assert word_pool(path, VECTORS) == WORDS
    assert "'word' on line 1" in caplog.text
    assert "taken as a header" in read(IDS, pool=path).notes[0]
    assert read(IDS, pool=saved(tmp_path, PLAIN)).notes == ()
    series = saved(tmp_path, pd.Series(WORDS).to_csv())
    from_zero = read(long_table(([0, 7], [7])), pool=series)
    assert from_zero.words[0].tolist() == ["ant", "hen"]
    assert ["taken as a header" in note for note in from_zero.notes] == [True]


@given(st.permutations(range(8)), st.sampled_from([0, 1, 101]), st.booleans(), st.booleans())
def test_ids_beside_the_words_count_from_anywhere(tmp_path, order, start, swap, header):
    rows = [("id", "word")] * header + [(str(start + k), WORDS[k]) for k in order]
    text = "\n".join(",".join(row[::-1] if swap else row) for row in rows)
    table = IDS.assign(item=IDS["item"] + start - 1)
    assert read(table, pool=saved(tmp_path, text)).to_frame()["item"].tolist() == NAMED


def test_pools_in_python():
    frame = pd.DataFrame({"word": WORDS, "id": range(1, 9)})[::-1]
    for pool in (WORDS, np.array(WORDS), dict(zip(frame["id"], frame["word"], strict=True)), frame):
        assert read(IDS, pool=pool).to_frame()["item"].tolist() == NAMED
    assert word_pool(["word", "", "cat"], VECTORS) == ["word", "cat"]


@pytest.mark.parametrize(
    ("text", "ids", "words"),
    [
        ("item\njar\nkey\n", [1, 3], ["item", "key"]),
        ("word\nitem\njar\nkey\n", [1, 2], ["item", "jar"]),
        ("item\nitem_a\nitem_b\nitem_c\n", [1, 2], ["item_a", "item_b"]),
        ("word 1\nword 2\nword 3\n", [1, 2], ["word 1", "word 2"]),
        ("x\ny\nz\n", [1, 2], ["x", "y"]),
        ("noun\n" + PLAIN, [1, 9], ["noun", "hen"]),
        ("ice cream\nParis, Texas\nNA\n007\nowl\n", [1, 2, 3, 4], None),
        ("ant\n\ncat\ndog\n", [1, 4], ["ant", "dog"]),
        ("ant\n\ncat\ndog\n", [2, 3], ["cat", "dog"]),
    ],
)
def test_words_that_are_no_headers_and_blank_lines_that_the_ids_explain(tmp_path, text, ids, words):
    data = read(long_table((ids, [])), pool=saved(tmp_path, text))
    assert data.words[0].tolist() == (words or text.splitlines()[:4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Tiere\n" + PLAIN, "line 1: 'Tiere' may be a header"),
        ("label\n" + "\n".join(WORDS[::-1]), "'label' may be a header"),
        *[
            (f"{noun}\n{PLAIN}", f"'{noun}' may be a header")
            for noun in ("target", "name", "label", "list", "text", "cue", "noun")
        ],
        (pd.Series(WORDS).to_csv(), "id 1 may be 'ant' or 'bee'"),
        (PLAIN.replace("dog\n", "dog\n\n"), "line 5 is blank"),
        (",word\n" + lines("{n},{word}", start=0), "id 1 may be 'ant' or 'bee'"),
        (lines("{n},{word}").replace("8", "7"), "same id"),
        (lines("{word},{word}s"), "which column"),
        ("id,word,frequency\n" + lines("{n},,{n}0"), "which column"),
        (PLAIN.replace("bee", '"bee'), "line 2: a quote"),
        (lines("{n},{word}", start=2), "none has the id 1"),
        ("word\n", "no words"),
        ("\n", "is empty"),
    ],
)
def test_an_unclear_pool_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(IDS, pool=saved(tmp_path, text))


@pytest.mark.parametrize(
    "text",
    [
        "7\n7\n9\n",
        "7, 7, 9",
        "7 7 9",
        "subject\n7\n7.0\n9",
        "Proband\r\n7\r\n\r\n7\r\n9\r\n",
        "Recall pilot\n\nParticipant\n7\n7\n9\n",
        ",subject\n0,7\n1,7\n2,9\n",
        ",0\n0,7\n1,7\n2,9\n",
        "id;session;Subject ID\n1;1;7\n2;1;7\n3;1;9\n",
    ],
)
def test_files_of_subject_ids(tmp_path, text):
    data = read([[1], [2], [3]], length=3, subjects=saved(tmp_path, text))
    assert data.keys.to_numpy().tolist() == [[7, 1], [7, 2], [9, 1]]


def test_one_file_gives_subjects_sessions_and_lengths(tmp_path):
    path = saved(tmp_path, "subject,session,list_length\nann,1,2\nann,2,3\nbo,1,4\n")
    data = read([[1], [2], [3]], length=path, subjects=path, sessions=path)
    assert data.keys.to_numpy().tolist() == [["ann", 1, 1], ["ann", 2, 1], ["bo", 1, 1]]
    assert data.list_lengths.tolist() == [2, 3, 4]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject\n7\n9\n", "2 values for 3 lists, if 'subject'"),
        ("7\n7\n9\n9\n", "4 values for 3 lists"),
        ("7,1\n7,2\n9,1\n", "2 columns"),
        ("7\nn/a\n9\n", "line 2: 'n/a' is no value"),
    ],
)
def test_an_unclear_file_of_subject_ids_is_refused(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read([[1], [2], [3]], length=3, subjects=saved(tmp_path, text))

"""Typed recall: splitting responses, correcting their spelling, and the table of corrections."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import reinstate
from reinstate import DataError
from reinstate.cli import app

WORDS = "hammer;tablet;ice cream;St. Louis;T-shirt;football;o'clock;pear;bean;oyster"
COLUMNS = {"study_words": "words", "recall_words": "response"}


def table_of(*lists):
    """Each list is (studied words, typed response), of one subject."""
    rows = [(1, number, *each) for number, each in enumerate(lists, 1)]
    return pd.DataFrame(rows, columns=["subject", "list", "words", "response"])


def read(*lists, **options):
    return reinstate.read(table_of(*lists), **COLUMNS, **options)


def responses(data, column="item"):
    return data.to_frame().query("trial_type == 'recall'")[column].tolist()


@pytest.mark.parametrize(
    ("typed", "codes"),
    [
        ("pear,bean;hammer\ntablet oyster", [8, 9, 1, 2, 10]),
        ("pear ice cream bean", [8, 3, 9]),
        ("ice, cream", [-1, -1]),
        ("ICE  Cream. Pear!", [3, 8]),
        ("ice-cream", [3]),
        ("st louis t shirt pear", [4, 5, 8]),
        ("St. Louis. T-shirt.", [4, 5]),
        ("o’clock", [7]),
        ("1. pear 2) bean\n3.hammer", [8, 9, 1]),
        ('- "pear" (bean?) • hammer...', [8, 9, 1]),
        ("pear/bean.hammer", [8, 9, 1]),
        ("pear\\nbean", [8, 9]),
        ("pear，bean、hammer", [8, 9, 1]),
        ('["pear", "ice cream", ""]', [8, 3]),
        ("['pear', \"o'clock\"]", [8, 7]),
        ('{"Q0": "pear bean", "Q1": "hammer"}', [8, 9, 1]),
        ("pear pear zebra", [8, 8, -1]),
        ("<b>pear</b><br>bean <hammer>", [8, 9]),
        ("pear <hammer>", [8, 1]),
        ("null", []),
        (" ,;. ", []),
        (None, []),
    ],
)
def test_splitting(typed, codes):
    assert read((WORDS, typed)).recalls[0].tolist() == [*codes, 0]


def test_a_phrase_of_another_list_is_one_intrusion_but_takes_no_word_from_this_list():
    data = read(("ice cream;hot dog", ""), ("dog;cat", "ice cream hot dog"))
    assert responses(data) == ["ice cream", "hot", "dog"]


def test_the_longest_studied_phrase_is_taken():
    data = read(("ice;cream;ice cream", "ice cream ice, cream"))
    assert data.recalls[0].tolist() == [3, 1, 2, 0]


def test_items_that_differ_in_punctuation_or_are_numbers_stay_apart():
    assert read(("C++;C#;C", "C#, C, C++")).recalls[0].tolist() == [2, 3, 1, 0]
    assert read(("3.5;12;7", "7 3.5 12")).recalls[0].tolist() == [3, 1, 2, 0]
    assert read(("NA;null;cat", "NA")).recalls[0].tolist() == [1, 0]


def test_letters_with_combining_marks_stay_whole():
    assert read(("किताब;पानी", "पानी किताब")).recalls[0].tolist() == [2, 1, 0]


@given(
    st.lists(st.integers(0, 9), max_size=12),
    st.lists(st.sampled_from([" ", ",", ", ", ";", "\n", " \r\n", ". "]), min_size=12, max_size=12),
    st.sampled_from([str.upper, str.lower, str.title]),
)
def test_any_recall_survives_being_typed(order, separators, case):
    items = WORDS.split(";")
    typed = "".join(case(items[each]) + end for each, end in zip(order, separators, strict=False))
    for spelling in (False, True):
        data = read((WORDS, typed), spelling=spelling)
        assert data.recalls[0].tolist() == [*(each + 1 for each in order), 0]


@pytest.mark.parametrize(
    ("typed", "item"),
    [
        ("hamer", "hammer"),
        ("hmamer", "hammer"),
        ("footbawll", "football"),
        ("fotbal", "football"),
        ("foot ball", "football"),
        ("icecream", "ice cream"),
        ("ice creem", "ice cream"),
        ("tshirt", "T-shirt"),
        ("oysters", "oyster"),
        # Real words are intrusions.
        ("table", "table"),
        ("hamper", "hamper"),
        ("bear", "bear"),
        # These are as close to two words, and too far from any.
        ("pean", "pean"),
        ("hmr", "hmr"),
    ],
)
def test_spelling(typed, item):
    data = read((WORDS, typed), spelling=True)
    assert responses(data) == [item]
    assert responses(data, "typed") == [typed]


def test_the_plural_of_a_short_word():
    assert responses(read(("box;bus;cat", "boxes buses"), spelling=True)) == ["box", "bus"]


def test_a_table_of_corrections_that_a_spreadsheet_has_saved():
    table = table_of((WORDS, "hamer leafs")).assign(subject="007")
    saved = pd.DataFrame(
        {"subject": 7, "typed": ["hamer", "leafs"], "correction": ["hammer", "laef"]}
    )
    data = reinstate.read(table, **COLUMNS, corrections=saved)
    assert data.recalls[0].tolist() == [1, -1, 0]
    assert "no word of their list: 'laef'" in data.describe()


def test_an_intrusion_from_another_list_is_kept_even_if_misspelt():
    lists = [("cupboard;kleenex;bacon;cat;dog", ""), ("custard;kleenix;table", "cupbard kleenex")]
    data = read(*lists, spelling=True)
    assert responses(data) == ["cupbard", "kleenex"]
    assert data.corrections["reason"].tolist() == [
        "closer to cupboard, of an earlier list",
        "a word of another list",
    ]


def test_another_language_needs_its_own_dictionary():
    german = ("Tasche;Hund;Kirche;Straße;Löffel", "Kirsche Taschr Loffel")
    with pytest.raises(DataError, match=r"English dictionary.*language=de"):
        read(german, spelling=True)
    assert responses(read(german, spelling=True, language="de")) == ["Kirsche", "Tasche", "Löffel"]
    assert responses(read(german, spelling=True, language="none"))[0] == "Kirche"
    with pytest.raises(DataError, match="no dictionary for 'xx'"):
        read(german, spelling=True, language="xx")


def test_spelling_works_on_a_long_table_too():
    long = read((WORDS, "hamer pear")).to_frame().drop(columns="typed")
    data = reinstate.read(long, spelling=True)
    assert data.recalls[0].tolist() == [1, 8, 0]
    assert responses(data, "typed") == ["hamer", "pear"]


def test_the_table_of_corrections_is_written_edited_and_given_back(tmp_path):
    source, path = tmp_path / "lists.csv", tmp_path / "corrections.csv"
    table_of((WORDS, "hamer table um pear"), (WORDS, "Hamer =cmd")).to_csv(source, index=False)
    options = ["--read", "study_words=words", "--read", "recall_words=response"]
    result = CliRunner().invoke(app, ["corrections", str(source), "--out", str(path), *options])
    assert result.exit_code == 0
    assert path.read_text().splitlines() == [
        "subject,list,typed,correction,closest,edits,reason",
        "1,1,hamer,hammer,hammer,1,not a word",
        "1,1,table,,tablet,1,a real word",
        "1,2,Hamer,hammer,hammer,1,not a word",
    ]
    unchanged = reinstate.read(source, **COLUMNS, corrections=path)
    automatic = reinstate.read(source, **COLUMNS, spelling=True)
    pd.testing.assert_frame_equal(unchanged.to_frame(), automatic.to_frame())

    edited = path.read_text().replace("table,,", "table,tablet,").replace("Hamer,hammer", "Hamer,")
    path.write_text(edited + ",,um,<remove>\n,,absent,pear\n")
    for spelling in (False, True):
        data = reinstate.read(source, **COLUMNS, corrections=path, spelling=spelling)
        assert responses(data) == ["hammer", "tablet", "pear", "Hamer", "cmd"]
        assert responses(data, "position") == [1, 2, 3, 1, 2]
        assert "or their words: absent" in data.describe()

    again = CliRunner().invoke(app, ["corrections", str(source), "--out", str(path), *options])
    assert "--overwrite" in str(again.exception)
    assert "<remove>" in path.read_text()


def test_a_correction_for_one_list_overrules_one_for_all():
    table = pd.DataFrame(
        {"list": [None, 2], "typed": ["bear", "BEAR"], "correction": ["pear", "bean"]}
    )
    assert responses(read((WORDS, "bear"), (WORDS, "bear"), corrections=table)) == ["pear", "bean"]
    with pytest.raises(DataError, match="corrects 'BEAR' in another way"):
        read((WORDS, "bear"), corrections=table.drop(columns="list"))
    with pytest.raises(DataError, match="needs the columns typed and correction"):
        read((WORDS, "bear"), corrections=table.drop(columns="typed"))


@pytest.mark.parametrize("ending", ["csv", "json", "parquet", "h5"])
def test_what_was_typed_survives_converting(tmp_path, ending):
    data = read((WORDS, "hamer 007"), (WORDS, "pear"), spelling=True)
    data.write(tmp_path / f"a.{ending}")
    assert responses(reinstate.read(tmp_path / f"a.{ending}"), "typed") == ["hamer", "007", "pear"]


def test_limits():
    with pytest.raises(DataError, match="row 0: a list may have at most 2,000 responses"):
        read(("a;b", "a " * 2001))
    with pytest.raises(DataError, match="at most 500 words"):
        read((";".join(f"w{number}" for number in range(501)), ""))
    assert responses(read(("a;b", "[" * 100_000 + "b"))) == ["b"]

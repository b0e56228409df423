"""Tables of other shapes than the long one give the long table's result, or a clear refusal."""

import io
import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, long_table
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import reinstate
from reinstate import DataError
from reinstate.analysis import MEASURES
from reinstate.cli import app

POOL = ["cat", "dog", "owl", "ice cream", "elk", "ant", "bee"]
TYPED = {"study_words": "word", "recall_words": "response"}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="lists.csv", **options):
    Path(name).write_text(content, encoding="utf-8")
    return reinstate.read(name, **options)


def codes(data):
    return [row[row != 0].tolist() for row in data.recalls]


@st.composite
def experiments(draw):
    """Lists as (subject, list, studied, recalled). Every subject studies the same ones."""
    study_lists = draw(st.lists(st.permutations(POOL), min_size=1, max_size=3))
    study_lists = [words[: draw(st.integers(3, 5))] for words in study_lists]
    lists = []
    for subject in (1, 2):
        for number, words in enumerate(study_lists, 1):
            recalled = draw(st.lists(st.sampled_from([*words, "zebra"]), max_size=6))
            lists.append((subject, number, words, recalled))
    return lists


def assert_holds(data, lists):
    expected = []
    for subject, number, studied, recalled in lists:
        for phase, words in (("study", studied), ("recall", recalled)):
            expected += [[subject, number, phase, *each] for each in enumerate(words, 1)]
    columns = ["subject", "list", "trial_type", "position", "item"]
    assert data.to_frame()[columns].to_numpy().tolist() == expected


def save(rows, name):
    table = pd.DataFrame(rows)
    if name.endswith(".json"):
        table.to_json(name, orient="records")
    elif name.endswith(".xlsx"):
        table.to_excel(name, index=False)
    else:
        table.to_csv(name, index=False, sep=";" if "semicolon" in name else ",")
    return name


# Each example writes and reads a file.
few_examples = settings(max_examples=16)
FILES = st.sampled_from(["a.csv", "semicolon.csv", "a.json", "a.xlsx"])


@few_examples
@given(experiments(), FILES, st.sampled_from([";", ", ", "\n", "|"]))
def test_a_row_a_list_in_two_cells(lists, name, between):
    rows = [
        {"subject": s, "list": n, "word": between.join(words), "response": between.join(recalled)}
        for s, n, words, recalled in lists
    ]
    assert_holds(reinstate.read(save(rows, name), **TYPED), lists)


@few_examples
@given(experiments(), FILES, st.sampled_from(["", "NA"]))
def test_a_row_a_list_in_numbered_columns(lists, name, blank):
    rows = []
    for subject, _, words, recalled in lists:
        row = {"subject": subject}
        for stem, cells in (("Word ", words), ("response_", recalled)):
            # Column 10 comes before column 2, as when names are sorted.
            for number in sorted(range(1, 12), key=str):
                row[f"{stem}{number}"] = cells[number - 1] if number <= len(cells) else blank
        rows.append(row)
    assert_holds(reinstate.read(save(rows, name), **TYPED), lists)


@few_examples
@given(experiments(), FILES, st.booleans())
def test_study_rows_and_then_a_typed_row(lists, name, has_list):
    rows = []
    for subject, number, words, recalled in lists:
        ids = {"subject": subject, "list": number} if has_list else {"subject": subject}
        rows.append(ids | {"task": "fixation", "word": "+"})
        rows += [
            ids | {"task": "study", "word": f"<b>{each}</b>", "response": "f"} for each in words
        ]
        typed = json.dumps({"Q0": " ".join(recalled)})
        rows.append(ids | {"task": "recall", "word": "Type the words", "response": typed})
    assert_holds(reinstate.read(save(rows, name), **TYPED, trial_type="task"), lists)


@few_examples
@given(experiments(), FILES, st.sampled_from(["word", "cell", "columns"]), st.booleans())
def test_a_key_and_responses(lists, name, key_shape, a_row_a_response):
    key, rows = [], []
    for subject, number, words, recalled in lists:
        if subject == 1 and key_shape == "word":
            key += [{"list": number, "position": p, "word": w} for p, w in enumerate(words, 1)][
                ::-1
            ]
        elif subject == 1 and key_shape == "cell":
            key.append({"list": number, "words": ", ".join(words)})
        elif subject == 1:
            key.append({"list": number} | {f"item{p}": w for p, w in enumerate(words, 1)})
        typed = (recalled or [""]) if a_row_a_response else [", ".join(recalled)]
        rows += [{"subject": subject, "list": number, "response": each} for each in typed]
    data = reinstate.read(save(rows, name), recall_words="response", key=save(key, f"key-{name}"))
    assert_holds(data, lists)


@few_examples
@given(experiments(), FILES, st.sampled_from([(1, None), (1, 0), (1, -1), (0, None), (0, "NA")]))
def test_a_row_a_word_with_its_output_position(lists, name, coding):
    first, blank = coding
    rows, expected = [], []
    for subject, number, words, recalled in lists:
        for position, word in enumerate(words, 1):
            output = recalled.index(word) + first if word in recalled else blank
            ids = {"subject": subject, "list": number, "position": position, "item": word}
            rows.append(ids | {"order": output, "hit": word in recalled})
        is_correct = [w in words and w not in recalled[:i] for i, w in enumerate(recalled)]
        known = [word if ok else "?" for word, ok in zip(recalled, is_correct, strict=True)]
        while known and known[-1] == "?":
            known.pop()
        expected.append((subject, number, words, known))
    assert_holds(reinstate.read(save(rows, name), output="order", recalled="hit"), expected)


def test_words_and_responses_side_by_side_or_copied_down():
    header = "subject,list,word,response\n"
    side_by_side = "1,1,cat,owl\n1,1,dog,cat\n1,1,owl,\n1,1,,elk\n"
    assert codes(read(header + side_by_side, **TYPED)) == [[3, 1, -1]]
    copied = "1,1,cat,owl cat\n1,1,dog,owl cat\n1,1,owl,owl cat\n1,2,elk,ant\n1,2,ant,ant\n"
    assert codes(read(header + copied, **TYPED)) == [[3, 1], [2]]


def test_numbered_columns_of_positions_or_ids():
    table = "subject,r1,r2,r3,w1,w2,w3\n1,3,-1,1,cat,dog,owl\n2,2,0,NA,elk,ant,bee\n"
    assert codes(read(table, recall_words="r", length=3)) == [[3, -1, 1], [2]]
    with pytest.raises(DataError, match="may be serial positions"):
        read(table, recall_words="r", study_words="w")
    data = read(table, recall_words="r", study_words="w", codes="positions")
    assert data.to_frame()["item"].tolist()[3:6] == ["owl", "?", "cat"]
    ids = "subject,r1,r2,r3,w1,w2,w3\n1,33,-1,11,11,22,33\n2,55,0,0,44,55,66\n"
    assert codes(read(ids, recall_words="r", study_words="w")) == [[3, -1, 1], [2]]


def test_other_columns_follow_their_words_and_lists():
    table = (
        "subject,group,w1,w2,kind1,kind2,r1,r2,r3,rt1,rt2,rt3\n1,old,cat,dog,a,b,dog,cat,,5,9,\n"
    )
    data = read(table, study_words="w", recall_words="r")
    assert data.lists["group"].tolist() == ["old"]
    assert data.study_grid(data.event_column("kind")).tolist() == [["a", "b"]]
    assert data.to_frame()["rt"].dropna().tolist() == [5, 9]


KEY = pd.DataFrame(
    {"version": list("AABB"), "list": 1, "word": ["cat", "dog", "dog", "cat"], "size": [1, 2, 2, 1]}
)


def test_a_key_is_matched_on_every_shared_column():
    table = "subject,version,list,response\n1,A,1,dog\n2,B,1,dog\n3,B,1,\n"
    data = read(table, recall_words="response", key=KEY)
    assert codes(data) == [[2], [1], []]
    assert data.study_values("size").tolist() == [[1, 2], [2, 1], [2, 1]]
    assert data.lists["version"].tolist() == ["A", "B", "B"]
    with pytest.raises(DataError, match=r"row 4.*no study list with version 'C', list '1'"):
        read(table.replace("3,B,1,", "3,C,1,cat"), recall_words="response", key=KEY)
    numbered = KEY.assign(position=[1, 2, 1, 2])
    with pytest.raises(DataError, match="several versions"):
        read("subject,list,response\n1,1,dog\n", recall_words="response", key=numbered)


def test_a_list_with_no_row_of_recall_must_be_explained():
    key = pd.DataFrame({"list": [1, 1, 2, 2], "word": ["cat", "dog", "owl", "elk"]})
    keyed = "subject,list,response\n1,1,dog\n1,2,owl\n2,1,cat\n"
    broken_off = "subject,list,word,response\n"
    broken_off += "1,1,cat,\n1,1,dog,\n1,1,,dog\n1,2,owl,\n1,2,elk,\n1,2,,owl\n"
    broken_off += "2,1,cat,\n2,1,dog,\n2,1,,cat\n2,2,owl,\n"
    for table, options in ((keyed, {"recall_words": "response", "key": key}), (broken_off, TYPED)):
        with pytest.raises(DataError, match=r"no row for the recall of 1 list.*subject 2, list 2"):
            read(table, **options)
        assert codes(read(table, **options, unanswered="empty")) == [[2], [1], [1], []]
        assert codes(read(table, **options, unanswered="skip")) == [[2], [1], [1]]


REFUSED = {
    "a list twice": ("subject,list,word,response\n1,1,a;b,a\n1,1,c;d,c\n", "same ids"),
    "a restart": (
        "subject,list,word,response\n1,1,a,\n1,1,b,\n1,1,,a\n1,1,c,\n1,1,d,\n1,1,,c\n",
        "row 5.*starts again",
    ),
    "two typed rows": (
        "subject,list,word,response\n1,1,a,\n1,1,b,\n1,1,,a;b\n1,1,,b;a\n",
        "several rows of typed responses",
    ),
    "lists that run together": (
        "subject,word,response\n1,a,\n1,b,\n1,,\n1,c,\n1,d,\n1,,c\n1,e,\n1,f,\n1,,e\n",
        "2 to 4 words",
    ),
    "a fixation cross": ("subject,list,word,response\n1,1,+,\n1,1,a,\n1,1,,a\n", "no studied word"),
    "practice": ("subject,list,word,response\n1,,x,\n1,1,a,\n1,1,b,\n1,1,,a\n", "row 2.*no list"),
    "an unnamed subject": ("participant,word,response\n1,a;b,a\n", "'participant' may be it"),
    "a hole in a list": ("subject,word1,word2,word3,response\n1,a,,c,a\n", "row 2.*missing"),
    "no such column": ("subject,word,answer\n1,a;b,a\n", "no column 'response'.*word, answer"),
    "a stray quote": (
        'subject,list,word,response\n1,1,a;b,"a\n1,2,c;d,c\n1,3,e;f,"e\n',
        "unclosed quote",
    ),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_what_could_be_misread_is_refused(fault):
    table, message = REFUSED[fault]
    with pytest.raises(DataError, match=message):
        read(table, **TYPED)


def test_a_row_a_response_with_its_serial_position():
    table = "subject,list,position,sp\n1,1,2,-1\n1,1,1,3\n1,2,1,2\n"
    assert codes(read(table, recall_words="sp", length=3)) == [[3, -1], [2]]


def test_a_row_a_subject_with_columns_for_each_list():
    table = "subject,list1,list2,Q2,Q3\n1,cat;dog,owl;elk,dog cat,elk\n2,ant;bee,owl;elk,,owl\n"
    assert codes(read(table, study_words="list", recall_words="Q2,Q3")) == [[2, 1], [2], [], [1]]
    with pytest.raises(DataError, match="2 study lists in each row"):
        read(table, study_words="list", recall_words="Q2")


def test_a_key_with_a_row_for_each_version_of_a_list():
    for words in (["cat;dog", "dog;cat"], ["cat dog", "dog cat"]):
        key = pd.DataFrame({"list": "Q2", "version": ["A", "B"], "words": words})
        data = read("subject,version,Q2\n1,A,dog\n2,B,dog\n", recall_words="Q2", key=key)
        assert codes(data) == [[2], [1]]


def test_pictures_are_named_by_their_files_and_keys_by_what_they_type():
    table = "subject,word,response\n1,img/cat.jpg,\n1,img/dog.PNG,\n1,,dog{SPACE}cat{ENTER}\n"
    assert_holds(read(table, **TYPED), [(1, 1, ["cat", "dog"], ["dog", "cat"])])


def test_columns_that_never_match_are_refused():
    with pytest.raises(DataError, match="no response is a word of its list"):
        read("subject,word,response\n1,a;b,v w x y z\n", **TYPED)


def test_numbered_columns_of_scores_or_output_positions():
    assert codes(read("subject,SP1,SP2,SP3\n1,1,0,1\n1,0,1,0\n", recalled="SP")) == [[1, 3], [2]]
    data = read("subject,SP1,SP2,word1,word2\n1,2,1,cat,dog\n", output="SP")
    assert_holds(data, [(1, 1, ["cat", "dog"], ["dog", "cat"])])


def test_a_column_that_counts_words_is_not_overlooked():
    table = "subject,item,n,hit\n1,ant,2,1\n1,bee,0,0\n1,cat,1,0\n"
    with pytest.raises(DataError, match="'n' may hold the serial position"):
        read(table, recalled="hit")
    assert codes(read(table, recalled="hit", position="n")) == [[3]]
    with pytest.raises(DataError, match="'n' may hold the output position"):
        read("subject,position,n,hit\n1,1,2,1\n1,2,,0\n1,3,1,1\n", recalled="hit")


def test_a_sheet_for_each_subject_with_ids_written_once():
    cells = {"list": [1, None, 2, None], "word": list("abcd"), "response": ["b", "a", "c", None]}
    with pd.ExcelWriter("a.xlsx") as book:
        for name in ("S1", "S2"):
            pd.DataFrame(cells).to_excel(book, sheet_name=name, index=False)
    options = TYPED | {"sheet": "*", "subject": "sheet"}
    with pytest.raises(DataError, match=r"row 3 of S1.*fill_down=true"):
        reinstate.read("a.xlsx", **options)
    assert codes(reinstate.read("a.xlsx", **options, fill_down=True)) == [[2, 1], [1], [2, 1], [1]]


def test_rs_row_names_and_jatos_text_files():
    table = '"subject"\t"item"\t"n"\n"1"\t7\t"a"\t2\n"2"\t7\t"b"\t1\n'
    assert_holds(read(table, "a.txt", output="n"), [(7, 1, ["a", "b"], ["b", "a"])])
    lines = [json.dumps([{"subject": name, "word": "a;b", "response": "b"}]) for name in "xy"]
    assert codes(read("".join(lines), "a.txt", **TYPED)) == [[2], [2]]


def test_a_table_as_r_writes_it():
    table = 'subject,list,word,response\n1,NA,NA,NA\n1,1,cat,NA\n1,1,dog,NA\n1,1,NA,"dog cat"\n'
    table += "1,2,owl,NA\n1,2,elk,NA\n1,2,NA,NA\n"
    assert_holds(
        read(table, **TYPED), [(1, 1, ["cat", "dog"], ["dog", "cat"]), (1, 2, ["owl", "elk"], [])]
    )


def test_a_field_that_is_absent_or_cut_short_is_not_a_blank_answer():
    table = 'subject,word,response\n1,cat,\n1,dog,\n1,,"{""Q0"": ""dog""}"\n'
    assert codes(read(table, study_words="word", recall_words="response.Q0")) == [[2]]
    with pytest.raises(DataError, match="no JSON object with the field Q1"):
        read(table, study_words="word", recall_words="response.Q1")
    with pytest.raises(DataError, match="row 4"):
        read(table.replace("}", ""), study_words="word", recall_words="response.Q0")


def test_a_typed_answer_may_have_both_commas_and_lines():
    table = 'subject,word,response\n1,a;b;c;d,"a, b, c,\nd, e, f"\n'
    assert codes(read(table, **TYPED)) == [[1, 2, 3, 4, -1, -1]]


def test_a_folder_of_participants(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    (folder / "p1.csv").write_text("word,response,age\ncat,,20\ndog,,20\n,dog cat,20\n")
    (folder / "p2.csv").write_text("response,word\n,owl\n,elk\nowl,\n")
    (folder / "p1.log").write_text("no table")
    data = reinstate.read(folder, **TYPED)
    assert data.subjects.tolist() == ["p1", "p2"]
    assert codes(data) == [[2, 1], [1]]
    assert data.lists["age"].iloc[0] == 20

    (folder / "p3.csv").write_text("")
    with pytest.raises(DataError, match=r"p3\.csv is empty.*skip_faulty=true"):
        reinstate.read(folder, **TYPED)
    assert (
        "Left out 1 file (p3.csv)" in reinstate.read(folder, **TYPED, skip_faulty=True).describe()
    )
    assert codes(reinstate.read(folder, **TYPED, files="p2*")) == [[1]]


def test_one_id_in_two_files_is_refused(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.csv").write_text("subject,word,response\n7,cat,\n,dog,\n,,dog\n")
    with pytest.raises(DataError, match=r"subject 7.*several files"):
        reinstate.read(tmp_path, **TYPED)
    assert reinstate.read(tmp_path, **TYPED, subject="file").subjects.tolist() == ["a", "b"]
    assert reinstate.read(tmp_path, **TYPED, session="file").lists["session"].tolist() == ["a", "b"]


def test_a_folder_of_long_tables(tmp_path):
    for subject in (1, 2):
        long_table(("abc", "cb", subject)).to_csv(tmp_path / f"{subject}.csv", index=False)
    assert codes(reinstate.read(tmp_path)) == [[3, 2], [3, 2]]


def test_json_with_a_list_of_trials_for_each_participant():
    trials = [{"word": "cat"}, {"word": "dog"}, {"response": {"Q0": "dog"}}]
    nested = [{"subject": name, "trials": trials} for name in ("a", "b")]
    assert read(json.dumps(nested), "a.json", **TYPED).subjects.tolist() == ["a", "b"]
    lines = f"{json.dumps(trials)}\n{json.dumps(trials)}\n"
    with pytest.raises(DataError, match="subject=json_part"):
        read(lines, "a.jsonl", **TYPED)
    assert read(lines, "a.jsonl", **TYPED, subject="json_part").subjects.tolist() == [1, 2]
    with pytest.raises(DataError, match="nested past the limit of 50"):
        read("[" * 51 + "]" * 51, "a.json")
    assert read(json.dumps([{"word": "[" * 99 + ";b", "response": "b"}]), "a.json", **TYPED)


SURVEY = """StartDate,IPAddress,Finished,ResponseId,Q2_1,Q2_2,Q3_1,Q3_2
Start Date,IP Address,Finished,Response ID,List 1 - 1,List 1 - 2,List 2 - 1,List 2 - 2
2024-01-01,192.0.2.1,True,R_1,dog,cat,,owl
2024-01-01,192.0.2.2,False,R_2,cat,,,
"""


def test_a_survey_with_a_box_for_each_word():
    key = pd.DataFrame({"list": ["Q3", "Q3", "Q2", "Q2"], "word": ["owl", "elk", "cat", "dog"]})
    options = {"subject": "ResponseId", "recall_words": "Q2,Q3", "key": key}
    with pytest.raises(DataError, match="row 4: this response is unfinished"):
        read(SURVEY, **options)
    data = read(SURVEY, **options, skip_faulty=True)
    assert codes(data) == [[2, 1], [1]]
    assert "192.0.2" not in data.to_frame().to_csv()


SCORED = "subject,list,item,hit\n1,1,a,1\n1,1,b,0\n1,1,c,1\n1,2,d,0\n1,2,e,1\n1,2,f,0\n"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("subject,item,hit\n", {"recalled": "hit"}, "a header and no rows"),
        (SCORED, {"output": "hit"}, "whether each word was recalled, and not when"),
        (SCORED.replace("b,0", "b,2"), {"recalled": "hit"}, "row 3: hit is '2'"),
        (SCORED.replace("b,0", "b,"), {"recalled": "hit"}, "row 3: hit is ''"),
        (SCORED.replace("c,1", "c,1.5"), {"output": "hit"}, "row 4.*whole number"),
        ("subject,item,n\n1,a,0\n1,b,1\n1,c,2\n", {"output": "n"}, "may be the first output"),
        ("subject,item,n\n1,a,2\n1,b,2\n", {"output": "n"}, "second recall row"),
        ("subject,item,n,y\n1,a,1,1\n1,b,2,0\n", {"output": "n", "recalled": "y"}, "disagree"),
        ("subject,item,output,y\n1,a,1,1\n1,b,,0\n", {"recalled": "y"}, "may hold the output"),
    ],
)
def test_unclear_outcomes_are_refused(table, options, message):
    with pytest.raises(DataError, match=message):
        read(table, **options)


def test_a_row_with_no_serial_position_is_an_error_in_recall():
    table = "subject,list,position,item,n\n1,1,1,a,3\n1,1,2,b,1\n1,1,,z,2\n1,1,,b,4\n"
    assert codes(read(table, output="n")) == [[2, -1, 1, 2]]


@pytest.mark.parametrize("ending", ["csv", "json", "parquet"])
def test_whatever_needs_order_is_refused_even_after_converting(ending):
    scored = pd.read_csv(io.StringIO(SCORED)).assign(category=list("xyxyxy"), rt_ms=1)
    reinstate.read(scored, recalled="hit").write(f"a.{ending}")
    data = reinstate.read(f"a.{ending}").select(subject=1)
    vectors = reinstate.data.vectors.table_of_vectors(
        "made up", list("abcdef"), np.eye(6, dtype="f4")
    )
    for name, measure in MEASURES.items():
        arguments = [vectors] if name in ("semantic-crp", "distance-rank") else []
        if name not in ("recall", "spc", "stop"):
            with pytest.raises(DataError, match="not in what order"):
                measure(data, *arguments)
    assert reinstate.stop_probability(data)["actual"].tolist() == [0, 1, 1, 0]
    model = reinstate.CMR()
    for needs_order in (
        lambda: reinstate.stop_probability(data, by="category"),
        lambda: reinstate.score(model, data, PARAMS),
        lambda: reinstate.fit(model, data),
        lambda: reinstate.fit(model, data, method="curves"),
        lambda: reinstate.trace(model, data, PARAMS),
        lambda: reinstate.optimize(reinstate.Seq2Seq(), data=data),
        lambda: data.write("a.h5"),
    ):
        with pytest.raises(DataError, match="not in what order"):
            needs_order()


def test_data_without_order_have_the_order_free_likelihood_and_simulations():
    data = read(SCORED, recalled="hit")
    ordered = reinstate.read(long_table(("abc", "ca"), ("def", "e")))
    scores = [reinstate.score(reinstate.CMR(), d, PARAMS, unordered=True) for d in (data, ordered)]
    assert scores[0]["nll"].tolist() == pytest.approx(scores[1]["nll"].tolist())
    simulated = reinstate.simulate(reinstate.CMR(), data, PARAMS, repeats=5)
    assert reinstate.pfr(reinstate.read(simulated.to_frame()))["actual"].sum() > 0


ADVISED = {
    "other names": (
        "Participant;Block;Phase;Pos;Word\n"
        "1;1;encoding;1;cat\n1;1;encoding;2;dog\n1;1;math;1;7\n1;1;retrieval;1;dog\n"
    ),
    "no positions": "subject,list,phase,word\n1,1,study,cat\n1,1,study,dog\n1,1,test,dog\n",
    "names that need quoting": (
        "ID,Words shown $(x),What's recalled\n1,cat;dog,dog\n2,owl;elk,elk\n3,ant;bee,bee\n"
    ),
    "positions in columns": "subject,recall1,recall2\n1,2,0\n2,2,0\n",
    "scores in columns": "subject,SP1,SP2\n1,0,1\n",
    "a word carried over to the test": (
        "subject,trial_index,phase,word,answer\n"
        "1,0,study,cat,\n1,1,study,dog,\n1,2,recall,cat,dog\n"
    ),
    "scores": "subj,trial,SP,acc\n1,1,1,0\n1,1,2,1\n",
}


@pytest.mark.parametrize("case", ADVISED)
def test_the_suggested_command_runs(case):
    with pytest.raises(DataError) as refusal:
        read(ADVISED[case], "my lists.csv")
    _, *arguments = shlex.split(str(refusal.value).splitlines()[-1])
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    curve = pd.read_csv(io.StringIO(result.stdout)).groupby("position")["value"].mean()
    assert curve.tolist() == [0, 1]


def test_a_dataframe_is_advised_in_python():
    table = pd.DataFrame({"subject": [1, 2], "words": ["cat;dog", "owl;elk"]})
    with pytest.raises(DataError, match="study_words='words', recall_words='answer'"):
        reinstate.read(table.assign(answer=["dog cat", "elk"]))

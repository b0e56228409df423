"""One study, in every format, gives the same lists."""

import h5py
import numpy as np
import pandas as pd
import pytest
from builders import dataset, long_table, random_lists
from hypothesis import given, settings
from hypothesis import strategies as st
from psifr import fr
from scipy.io import savemat

import reinstate
from reinstate import DataError, read

TABLE = long_table(
    (["NA", "007", "cat"], ["cat", "elk", "NA", "cat"], "LTP063"),
    (["dog", "owl", "ant"], [], "LTP063"),
    (["bee", "elk", "cow"], ["elk", "bee"], "LTP064"),
)
RECALLS = [[3, -1, 1, 3, 0], [0, 0, 0, 0, 0], [2, 1, 0, 0, 0]]
IDS = np.array([[11, 12, 13], [14, 15, 16], [17, 18, 19]])
STRUCT = {
    "subject": np.array([[63], [63], [64]]),
    "pres_itemnos": IDS,
    "recalls": np.array([[3, -1, 1, -2], [0, 0, 0, 0], [2, 1, 0, 0]]),
    "rec_itemnos": np.array([[13, 18, 11, 13], [0, 0, 0, 0], [18, 17, 0, 0]]),
    "times": np.array([[5, 7, 8, 20], [0, 0, 0, 0], [1, 2, 0, 0]]),
}


def same(one, other):
    return one.fingerprint() == other.fingerprint()


@pytest.mark.parametrize(
    "name", ["a.csv", "a.tsv", "a.tsv.gz", "a.parquet", "a.h5", "a.json", "a.jsonl.gz"]
)
@settings(max_examples=5)
@given(seed=st.integers(0, 999), restudy=st.booleans())
def test_what_is_written_reads_back_whole(tmp_path, name, seed, restudy):
    table = long_table(*random_lists(np.random.default_rng(seed), [1, 4, 6], restudy=restudy))
    data = read(table.assign(subject="LTP063", group="=old", signal=table["position"] / 3))
    data.write(tmp_path / name, overwrite=True)
    pd.testing.assert_frame_equal(read(tmp_path / name).to_frame(), data.to_frame())


def test_hdf5_is_laid_out_as_jaxcmr_reads_it_and_edits_to_it_count(tmp_path):
    dataset(("abac", "cxac", "s1"), ("de", "e", "s2")).write(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5", "r+") as file:
        seen = {name: matrix[()].T.tolist() for name, matrix in file["data"].items()}
        file["data/recalls"][1, 1] = 1
    assert seen["pres_itemnos"] == [[1, 2, 1, 3], [1, 2, 0, 0]]
    assert seen["recalls"] == [[4, 1, 0, 0], [2, 0, 0, 0]]
    assert (seen["subject"], seen["listLength"]) == ([[1], [2]], [[4], [2]])
    edited = read(tmp_path / "a.h5")
    assert edited.presented.tolist() == [[1, 2, 1, 4], [1, 2, 0, 0]]
    assert edited.recalls.tolist() == [[4, 1, 0], [2, 1, 0]]
    assert "changed since" in edited.describe()


def test_excel_with_a_title_other_names_and_other_sheets(tmp_path):
    theirs = TABLE.rename(columns={"subject": "Participant ID", "item": "Word"}).assign(item=1)
    theirs["trial_type"] = theirs["trial_type"].map({"study": "ENC", "recall": "RET"})
    options = {"subject": "participant id", "item": "Word", "study": "enc", "recall": "ret"}
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Pilot"]}).to_excel(book, sheet_name="notes")
        theirs.to_excel(book, sheet_name="Exp 1", index=False, startrow=2, startcol=1)
        book.sheets["Exp 1"]["A1"] = "Recall study"
    assert same(read(tmp_path / "a.xlsx", **options), read(TABLE))
    with pytest.raises(DataError, match=r"row 4 .*'ENC'.*study=VALUE"):
        read(tmp_path / "a.xlsx", subject="participant id", item="Word")
    with pd.ExcelWriter(tmp_path / "a.xlsx", mode="a") as book:
        theirs[:3].to_excel(book, sheet_name="Exp 2", index=False)
    with pytest.raises(DataError, match=r"Exp 1, Exp 2.*sheet=NAME"):
        read(tmp_path / "a.xlsx", **options)
    assert len(read(tmp_path / "a.xlsx", sheet="exp 2", **options)) == 1


@pytest.mark.parametrize("restudy", [False, True])
def test_psifrs_scored_table(tmp_path, restudy):
    table = long_table(*random_lists(np.random.default_rng(1), [5, 6, 7, 8], restudy=restudy))
    scored = fr.merge_free_recall(table)
    scored.to_csv(tmp_path / "scored.csv")
    assert same(read(scored), read(table))
    assert same(read(tmp_path / "scored.csv"), read(table))


def save_v73(path, struct):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("data").attrs["MATLAB_class"] = np.bytes_("struct")
        for name, matrix in struct.items():
            file["data"][name] = matrix.T.astype(float)
            file["data"][name].attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [save_v73, lambda path, struct: savemat(path, {"data": struct})])
def test_matlab_structs(tmp_path, save):
    save(tmp_path / "a.mat", STRUCT | {"other": np.ones((2, 2))})
    data = read(tmp_path / "a.mat")
    assert data.recalls.tolist() == RECALLS
    recalled = data.to_frame().query("trial_type == 'recall'")
    assert recalled["item"].tolist() == ["13", "18", "11", "13", "18", "17"]
    assert recalled["rt_ms"].tolist() == [5, 7, 8, 20, 1, 2]
    assert data.keys.to_numpy().tolist() == [[63, 1], [63, 2], [64, 1]]
    assert data.notes == ("Left out fields that do not line up with the lists: other.",)
    save(tmp_path / "a.mat", {k: v for k, v in STRUCT.items() if k != "rec_itemnos"})
    assert read(tmp_path / "a.mat", intrusions=[-1, -2]).recalls[0].tolist() == [3, -1, 1, -1, 0]
    save(tmp_path / "a.mat", {name: matrix[:1] for name, matrix in STRUCT.items()})
    assert read(tmp_path / "a.mat").recalls.tolist() == RECALLS[:1]
    save(tmp_path / "a.mat", {k: v for k, v in STRUCT.items() if k != "recalls"})
    assert read(tmp_path / "a.mat").recalls.tolist() == RECALLS


def test_a_struct_whose_words_dispute_its_positions_says_so(tmp_path):
    struct = STRUCT | {"rec_itemnos": STRUCT["rec_itemnos"].copy()}
    struct["rec_itemnos"][0, 1], struct["rec_itemnos"][2, 0] = 12, 19
    savemat(tmp_path / "a.mat", {"data": struct})
    data = read(tmp_path / "a.mat")
    assert data.recalls.tolist() == RECALLS
    assert "For 2 responses, the position and the word disagree" in data.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        "3 88 1 3 \r\n0\r\n2 1",
        "\ufeff3,88,1,3\n0,0,0,0\n2,1,,\n\n",
        "3.0;88;1;3\nNaN;NaN;NaN;NaN\n2;1;0;0\n",
        "3.000e+00 8.800e+01 1.000e+00 3.000e+00\n0.000e+00\n2.000e+00 1.000e+00\n",
        "3\t88\t1\t3\t\n0\n2\t1\n",
    ],
)
def test_text_matrices(tmp_path, text):
    (tmp_path / "a.txt").write_bytes(text.encode())
    assert read(tmp_path / "a.txt", length=3, intrusions=88).recalls.tolist() == RECALLS
    with pytest.raises(DataError, match=r"row 1, a list of 3: the code 88 .*intrusions=88"):
        read(tmp_path / "a.txt", length=3)


def test_matrices_of_ids_and_a_word_pool():
    recalls = [[13, -99, 11, 13], [], [18, 17]]
    pool = [f"w{number}" for number in range(1, 20)]
    data = read(recalls, presented=IDS, intrusions=-99, subjects=[1, 1, 2], pool=pool)
    assert data.recalls.tolist() == RECALLS
    assert data.words[2].tolist() == ["w17", "w18", "w19"]
    assert read(np.array(RECALLS), presented=IDS, codes="positions").recalls.tolist() == RECALLS
    assert read([[2, -2], [4]], length=[2, 4], repeats=-2).error_counts()["repeats"] == 1


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (RECALLS, {}, "length=N"),
        (RECALLS, {"presented": IDS}, "codes=positions"),
        (RECALLS, {"presented": IDS[:2], "codes": "positions"}, "3 rows of recalls for 2"),
        (RECALLS, {"length": 501}, "from 1 to 500"),
        (RECALLS, {"length": 3, "subjects": [1, 2]}, "2 values for 3 lists"),
        (RECALLS, {"length": 3, "pool": ["a", "b"]}, "none has the id 3"),
        ([[13, -99]], {"presented": IDS[:1]}, "intrusions=-99"),
        ([[1.5]], {"length": 3}, "code 1.5"),
        ([[1] * 2001], {"length": 3}, "limit is 2,000"),
        (TABLE, {"lenght": 3}, "Did you mean 'length'"),
        (TABLE, {"sheet": "a"}, "takes no sheet"),
        (TABLE, {"item": "word"}, "no column 'word'"),
        (TABLE.drop(columns="item"), {}, "item=COLUMN"),
        (TABLE[3:], {}, "no study rows.*skip_faulty=true"),
        (pd.concat([TABLE, TABLE[:1]]), {}, "second study row.*session=COLUMN.*skip_faulty=true"),
    ],
)
def test_what_is_ambiguous_names_the_option_that_settles_it(source, options, message):
    with pytest.raises(DataError, match=message):
        read(source, **options)


def test_blank_lines_and_missing_headers_in_a_matrix(tmp_path):
    (tmp_path / "a.txt").write_text("1 2\n\n2\n")
    with pytest.raises(DataError, match=r"no header.*length=N"):
        read(tmp_path / "a.txt")
    with pytest.raises(DataError, match=r"line 2 is blank.*blank_lines=lists"):
        read(tmp_path / "a.txt", length=2)
    assert [len(read(tmp_path / "a.txt", length=2, blank_lines=x)) for x in ("lists", "skip")] == [
        3,
        2,
    ]


@pytest.mark.parametrize("suffix", ["mat", "h5", "xlsx", "parquet"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"a.{suffix}").write_text("subject,list\n" * 30)
    with pytest.raises(DataError, match=f"a.{suffix} cannot be read as"):
        read(tmp_path / f"a.{suffix}")


def test_nothing_is_left_out_in_silence(caplog):
    sums = TABLE[:2].assign(trial_type="math")
    data = read(pd.concat([TABLE[3:], sums]), skip_faulty=True, ignore="math")
    assert data.keys["list"].tolist() == [2, 3]
    for text in (data.describe(), caplog.text):
        assert "Left out 2 rows" in text
        assert "Left out 1 list (subject LTP063, list 1)" in text
    assert "skipped in rows 2" in read([[1, 0], [0, 2]], length=2, subjects=1, padding=0).notes[0]
    assert "1 list with no recall: subject LTP063, list 2" in data.describe()


def test_ids_are_not_looked_up_as_numerals(tmp_path):
    (tmp_path / "v.txt").write_text("1 1 0\n2 0 1\ncat 1 1\n")
    with pytest.raises(DataError, match="pool=FILE"):
        reinstate.read_vectors(tmp_path / "v.txt").lookup(["1", "2"])


def test_bids_folders(tmp_path):
    rows = "trial_type,trial,item_name,mstime;WORD,0,x,1;WORD,1,a,2;WORD,1,b,3;REC_START,1,n/a,10;"
    rows += "REC_WORD,1,B,14;REC_WORD_VV,1,<>,15;REC_START,1,n/a,90;FFR_REC_WORD,1,a,99"
    for name in ("sub-01_ses-2_task-one", "sub-02_ses-1_task-one", "sub-01_ses-3_task-two"):
        (tmp_path / f"{name}_beh.tsv").write_text(rows.replace(",", "\t").replace(";", "\n"))
    with pytest.raises(DataError, match=r"one, two.*experiment=NAME"):
        read(tmp_path)
    data = read(tmp_path, experiment="one")
    assert data.keys.to_numpy().tolist() == [["01", 2, 1], ["02", 1, 1]]
    assert data.recalls.tolist() == [[2, 0]] * 2
    assert data.to_frame()["rt_ms"].dropna().tolist() == [4, 4]
    assert "2 of practice lists" in data.notes[0]


def test_peers_in_bids_is_peers_in_the_table(shared):
    table = pd.read_csv(
        shared / "data/peers/peers_exp1_171.csv.gz", nrows=6000, keep_default_na=False
    )
    table = read(
        table.query("(subject == 63 and session <= 2) or (subject == 64 and session == 1)")
    )
    folder = read(shared / "data/peers/bids")
    assert folder.subjects.tolist() == ["LTP063", "LTP064"]
    for name in ("session", "list", "item", "item_id"):
        assert folder.event_column(name).tolist() == table.event_column(name).tolist()
    times = [x.recall_grid(x.event_column("rt_ms")).astype(float) for x in (folder, table)]
    np.testing.assert_array_equal(*times)
    one = read(next((shared / "data/peers/bids").rglob("sub-LTP064*.tsv")))
    assert same(one, folder.select(subject="LTP064"))


def test_one_study_as_matlab_and_as_hdf5(shared):
    struct = read(shared / "data/classic/HealKaha13.mat")
    pool = shared / "data/words/wasnorm_wordpool.txt"
    matrices = read(shared / "data/classic/HealeyKahana2014.h5", pool=pool)
    np.testing.assert_array_equal(struct.cleaned_recalls(), matrices.cleaned_recalls())
    np.testing.assert_array_equal(struct.words, matrices.words)
    pd.testing.assert_frame_equal(*(reinstate.spc(x, by="listtype") for x in (struct, matrices)))
    assert struct.correct.sum() / struct.presented.size == pytest.approx(0.609, abs=5e-4)


@pytest.mark.parametrize(
    ("name", "options", "mean"),
    [
        ("repFR.mat", {}, 0.497),
        ("fr10-2.txt", {"length": 10, "intrusions": 88}, 0.639),
        ("fr20-1.txt", {"length": 20, "intrusions": 88}, 0.341),
        ("fr40-1.txt", {"length": 40, "intrusions": [88, 50]}, 0.203),
        ("MurdockOkada1970.csv", {}, 0.298),
        (
            "K02_recs.txt",
            {"presented": "K02_data.txt", "subjects": "K02_subject_ids.txt", "intrusions": -99},
            0.543,
        ),
    ],
)
def test_the_classic_studies(shared, monkeypatch, name, options, mean):
    monkeypatch.chdir(shared / "data/classic")
    data = read(name, **options)
    assert np.mean(data.correct.sum(1) / data.first_presentations.sum(1)) == pytest.approx(
        mean, abs=1e-3
    )

"""Tables and matrices that are easy to misread."""

import io
import json
import re

import h5py
import numpy as np
import pandas as pd
import pytest
from builders import PARAMS, long_table
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import reinstate
from reinstate import DataError, read

TABLE = long_table((["cat", "dog", "owl"], ["owl", "elk", "cat"]), (["ant", "bee", "fox"], ["bee"]))
CSV = TABLE.to_csv(index=False, lineterminator="\n")
POOL = ["owl", "fox", "elk", "dog", "cat", "bee", "ant"]
IDS = np.array([[5, 4, 1], [7, 6, 2]])
RECALLS = [[3, -1, 1, 0], [2, 0, 0, 0]]
WRITTEN = ["a.csv", "a.tsv.gz", "a.json", "a.jsonl", "a.parquet", "a.h5"]
NAN = np.nan


def assert_clean(data):
    pd.testing.assert_frame_equal(data.to_frame()[TABLE.columns], read(TABLE).to_frame())


def saved(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("title", ["Pilot\n\n", '"Pilot\n', 'A 5" disk,"b\n\n \n', "\n"])
def test_any_title_with_any_line_ending(tmp_path, title, ending):
    assert_clean(read(saved(tmp_path, "a.csv", (title + CSV).replace("\n", ending))))
    faulty = (title + CSV.replace("study,2,dog", "study,x,dog")).replace("\n", ending)
    with pytest.raises(DataError, match=f"row {len(title.splitlines()) + 3} "):
        read(saved(tmp_path, "a.csv", faulty))


def test_ids_as_r_saves_them(tmp_path):
    data = read(saved(tmp_path, "a.csv", CSV.replace("\n1,", "\n1e+05,")))
    assert data.subjects.tolist() == [100_000]


@pytest.mark.parametrize("orient", ["records", "columns", "split", "table"])
def test_json_tables(tmp_path, orient):
    assert_clean(read(saved(tmp_path, "a.json", TABLE.to_json(orient=orient))))


def test_json_keeps_words_as_text_and_takes_the_usual_options(tmp_path):
    theirs = TABLE.replace({"item": {"cat": "007", "dog": "NA"}}).rename(columns={"item": "Word"})
    data = read(saved(tmp_path, "a.json", json.dumps(theirs.to_dict("list"))), item="word")
    assert data.words[0].tolist() == ["007", "NA", "owl"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("[1, 2]", "one table"), ("[]", "one table"), ("[{", "as JSON"), ("[" * 100_000, "as JSON")],
    ids=["numbers", "empty", "cut short", "deep"],
)
def test_json_that_is_no_table(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(saved(tmp_path, "a.json", text))


@pytest.mark.parametrize("name", WRITTEN)
def test_cells_with_several_values_are_kept_as_json(tmp_path, name):
    table = TABLE.assign(colour=[[k, 0] for k in range(9)] + [None], font=[{"size": 9}] * 10)
    table.to_parquet(tmp_path / "source.parquet")
    arrow = pd.read_parquet(tmp_path / "source.parquet", dtype_backend="pyarrow")
    for source in (table, tmp_path / "source.parquet", arrow):
        read(source).write(tmp_path / name, overwrite=True)
        data = read(tmp_path / name)
        assert_clean(data)
        assert data.to_frame().loc[1, ["colour", "font"]].tolist() == ["[1, 0]", '{"size": 9}']


def test_ignored_rows_need_no_list_and_leave_no_trace(tmp_path):
    others = pd.DataFrame({"trial_type": ["intro", "math"], "item": ["", "99"], "rt": "slow"})
    ids = TABLE.assign(item=[POOL.index(word) + 1 for word in TABLE["item"]], rt=range(10))
    pd.concat([others, ids]).to_csv(tmp_path / "a.csv", index=False)
    data = read(tmp_path / "a.csv", ignore="intro,math", pool=POOL)
    assert_clean(data)
    assert data.to_frame()["rt"].tolist() == list(range(10))
    assert "Left out 2 rows" in data.notes[0]
    with pytest.raises(DataError, match="no list left"):
        read(TABLE, ignore="study,recall")


_ = None


@pytest.mark.parametrize(
    ("values", "level"),
    [
        # Three study rows and three recall rows, then three study rows and one recall row.
        ([_, 1, _, _, _, _, _, 1, _, _], "study"),
        ([1, _, _, _, _, _, 1, _, _, _], "study"),
        ([_, "red", _, _, _, _, _, _, "big", _], "study"),
        ([1, 1, 1, _, _, _, 1, _, 1, _], "study"),
        ([_, _, 1, 1, _, _, _, _, _, _], "study"),
        ([_, _, _, _, 1, _, _, _, _, _], "recall"),
        (["a", "a", "a", _, _, _, "b", "b", "b", _], "list"),
        (["a", "a", "a", "a", _, _, _, _, _, _], "list"),
        ([_, _, _, 60, 60, 60, _, _, _, 90], "list"),
        (["a", _, _, _, _, _, "b", _, _, _], "list"),
        (["a", _, "a", "a", "a", "a", "b", "b", "b", "b"], "list"),
    ],
)
def test_which_columns_describe_whole_lists(values, level):
    assert read(TABLE.assign(extra=values)).level("extra") == level


def test_a_flag_marks_only_its_word(tmp_path):
    TABLE.assign(oddball=[_, 1, _, _, _, _, _, 1, _, _]).to_csv(tmp_path / "a.csv", index=False)
    curve = reinstate.spc(tmp_path / "a.csv", by="oddball").query("oddball == 1 and possible > 0")
    assert curve[["position", "actual", "possible"]].to_numpy().tolist() == [[2, 1, 2]]


@pytest.mark.parametrize(
    "options", [{"length": 3}, {"length": 3, "intrusions": 0}, {"presented": IDS}]
)
@pytest.mark.parametrize(
    "scores", [[[1, 0, 1], [0, 1, 0]], [[1, 1, 0], [1, 0, 0]], [[True, False, True], [False] * 3]]
)
def test_scores_are_not_positions(scores, options):
    with pytest.raises(DataError, match="0/1 scores"):
        read(scores, **options)


def test_recalls_of_only_the_first_word_are_positions():
    assert read([[1, 0, 0], [0, 0, 0]], length=3).recalls.tolist() == [[1, 0], [0, 0]]


@pytest.mark.parametrize(("code", "spelt"), [(0, "0"), (NAN, "NaN")])
def test_padding_before_a_response_must_be_explained(code, spelt):
    recalls = [[3, code, 1, code], [2, code, code, code]]
    with pytest.raises(DataError, match=f"row 1: .*intrusions={spelt} .*padding={spelt}"):
        read(recalls, length=3)
    assert read(recalls, length=3, intrusions=spelt).recalls.tolist() == RECALLS
    assert read(recalls, length=3, padding=spelt).recalls.tolist() == [[3, 1, 0], [2, 0, 0]]


def test_a_last_zero_in_a_ragged_row_must_be_explained():
    recalls = [[3, 0, 1], [2, 0]]
    with pytest.raises(DataError, match=r"row 2: .*padding=NaN"):
        read(recalls, length=3, intrusions=0)
    data = read(recalls, length=3, intrusions=0, padding="NaN")
    assert data.recalls.tolist() == [[3, -1, 1, 0], [2, -1, 0, 0]]


@pytest.mark.parametrize(
    ("presented", "recalls"),
    [
        (IDS - 1, [[0, 2, 4], [5, NAN, NAN]]),
        ([[4, 0, 3], [6, 5, 1]], [[3, 2, 4], [5, NAN, NAN]]),
        ([[0, 4, 3], [6, 5, 1]], [[3, 2, 0], [5]]),
    ],
)
def test_ids_from_zero(presented, recalls):
    with pytest.raises(DataError, match=r"has a 0.*padding=NaN"):
        read(recalls, presented=presented)
    data = read(recalls, presented=presented, padding="NaN", codes="words")
    assert data.recalls.tolist() == RECALLS


def test_study_lists_may_still_be_padded_with_zeros():
    data = read([[11, 12, 13], [15, 0, 0]], presented=[[11, 12, 13], [14, 15, 0]])
    assert data.list_lengths.tolist() == [3, 2]


@given(st.lists(st.sampled_from([-1, -99, 0, 88, 99]), min_size=1, max_size=4), st.booleans())
def test_following_the_advice_on_codes_ends_in_the_right_result(codes, start_with_one):
    options = {"intrusions": codes[0]} if start_with_one else {}
    for _attempt in range(3):
        try:
            data = read([[*codes, 2]], length=3, **options)
            break
        except DataError as error:
            options = {"intrusions": re.search(r"intrusions=(\S+)", str(error))[1]}
    else:
        pytest.fail(f"the advice does not end: {options}")
    assert data.recalls.tolist() == [[-1] * len(codes) + [2, 0]]


def test_the_advice_names_every_code():
    with pytest.raises(DataError, match="intrusions=-1,88 "):
        read([[3, 88], [-1, 2]], length=3)


@pytest.mark.parametrize(
    "above", ["r1,r2,r3\n", "Recall pilot, 2026\n\n", "# saved today\n", "sep=,\n"]
)
def test_a_title_or_header_above_a_matrix(tmp_path, above):
    recalls = saved(tmp_path, "a.txt", above + "1,3,5\n6,0,0\n")
    presented = saved(tmp_path, "b.txt", above + "5 4 1\n7 6 2\n")
    assert_clean(read(recalls, presented=presented, codes="words", pool=POOL))


def save_h5(path, **matrices):
    usual = {"subject": [[1], [1]], "pres_itemnos": [[1, 2, 3]] * 2, "pres_itemids": IDS}
    with h5py.File(path, "w") as file:
        for name, matrix in (usual | matrices).items():
            file[f"data/{name}"] = np.array(matrix).T
    return path


@pytest.mark.parametrize("code", [0, -1])
@pytest.mark.parametrize("spare", [[], [0, 0]])
def test_recalled_ids_that_line_up_name_the_errors(tmp_path, code, spare):
    recalls, ids = [[3, code, 1], [2, 0, 0]], [[1, 3, 5, *spare], [6, 0, 0, *spare]]
    data = read(save_h5(tmp_path / "a.h5", recalls=recalls, rec_itemids=ids), pool=POOL)
    assert_clean(data)
    assert data.notes == ()
    struct = {"subject": [[1], [1]], "pres_itemnos": IDS, "recalls": recalls, "rec_itemnos": ids}
    savemat(tmp_path / "a.mat", {"data": struct})
    assert_clean(read(tmp_path / "a.mat", pool=POOL))


def test_recalled_ids_add_errors_at_the_end_only_if_every_list_lines_up(tmp_path):
    path, recalls = tmp_path / "a.h5", [[3, 1], [2, 0]]
    data = read(save_h5(path, recalls=recalls, rec_itemids=[[1, 5, 1], [6, -1, 0]]))
    assert data.recalls.tolist() == [[3, 1, 3, 0], [2, -1, 0, 0]]
    data = read(save_h5(path, recalls=recalls, rec_itemids=[[1, 3, 5], [6, -1, 0]]))
    assert data.recalls.tolist() == [[3, 1, 0], [2, 0, 0]]
    assert "does not line up" in data.notes[0]


def test_serial_recall_of_letters_keeps_its_scoring_and_gains_its_intrusions(shared):
    path = shared / "data/serial/Gordon2021.h5"
    data = read(path)
    with h5py.File(path) as file:
        np.testing.assert_array_equal(data.recalls[:, :9], file["data/recalls"][()].T)
    assert (data.event_column("item") == "?").sum() == 3


def save_v73_cells(path, struct):
    def store(group, name, values, kind):
        group[name] = values
        group[name].attrs["MATLAB_class"] = np.bytes_(kind)
        return group[name]

    with h5py.File(path, "w", userblock_size=512) as file:
        data, refs = file.create_group("data"), file.create_group("#refs#")
        data.attrs["MATLAB_class"] = np.bytes_("struct")
        empty = store(refs, "empty", np.zeros(2, "u8"), "canonical empty")
        empty.attrs["MATLAB_empty"] = 1
        for name, rows in struct.items():
            if not isinstance(rows[0][0], str):
                store(data, name, np.array(rows, float).T, "double")
                continue
            cells = np.full(np.shape(rows), empty.ref, dtype=h5py.ref_dtype)
            for (row, column), word in np.ndenumerate(rows):
                if word:
                    letters = np.array([[ord(letter)] for letter in word], "u2")
                    cells[row, column] = store(refs, f"{name}{row}{column}", letters, "char").ref
            store(data, name, cells.T, "cell")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def test_cell_arrays_in_matlab_v73(tmp_path):
    struct = {
        "subject": [[1], [1]],
        "pres_items": [["cat", "dog", "owl"], ["ant", "bee", "fox"]],
        "rec_items": [["owl", "elk", "cat"], ["bee", "", ""]],
        "group": [["old"], ["young"]],
    }
    for more in ({}, {"recalls": [[3, -1, 1], [2, 0, 0]]}):
        data = read(save_v73_cells(tmp_path / "a.mat", struct | more))
        assert_clean(data)
        assert data.lists["group"].tolist() == ["old", "young"]
    first = {name: rows[:1] for name, rows in struct.items()}
    assert read(save_v73_cells(tmp_path / "a.mat", first)).recalls.tolist() == RECALLS[:1]
    turned = struct | {"pres_items": np.transpose(struct["pres_items"]).tolist()}
    with pytest.raises(DataError, match="pres_items does not have a row"):
        read(save_v73_cells(tmp_path / "a.mat", turned))


def written_ids(data, path):
    data.write(path, overwrite=True)
    again = read(path)
    pd.testing.assert_frame_equal(again.to_frame(), data.to_frame())
    assert again.notes == ()
    with h5py.File(path) as file:
        return file["data/pres_itemids"][()].T.tolist()


def test_hdf5_keeps_the_ids_of_the_source(tmp_path):
    ids = [POOL.index(word) + 1 for word in TABLE["item"]]
    words = np.array(POOL, dtype=object)[IDS - 1]
    struct = {"subject": [[1], [1]], "pres_items": words, "pres_itemnos": IDS, "recalls": RECALLS}
    savemat(tmp_path / "a.mat", {"data": struct})
    jaxcmr = save_h5(tmp_path / "theirs.h5", recalls=RECALLS)
    sources = [
        read(TABLE.assign(item_id=ids)),
        read(TABLE.assign(item_number=ids)),
        read(TABLE.assign(item=ids)),
        read(TABLE.assign(item=ids), pool=POOL),
        read(tmp_path / "a.mat"),
        read(jaxcmr),
        read(jaxcmr, pool=POOL),
    ]
    for data in sources:
        assert written_ids(data, tmp_path / "a.h5") == IDS.tolist()
    assert written_ids(sources[0].select(list=2), tmp_path / "a.h5") == IDS[1:].tolist()
    from_zero = read(save_h5(tmp_path / "theirs.h5", recalls=RECALLS, pres_itemids=IDS - 1))
    assert written_ids(from_zero, tmp_path / "a.h5") == (IDS - 1).tolist()


def test_hdf5_numbers_the_words_that_have_no_id(tmp_path, caplog):
    alphabetical = [[3, 4, 6], [1, 2, 5]]
    for table in (TABLE, TABLE.assign(item_number=TABLE["position"])):
        assert written_ids(read(table), tmp_path / "a.h5") == alphabetical
    some = read(TABLE.assign(item_id=[50, _, 10, _, _, _, _, 60, 20, _]))
    assert written_ids(some, tmp_path / "a.h5") == [[50, 62, 10], [61, 60, 20]]
    assert "got ids from 61" in caplog.text


def test_hdf5_of_the_first_release_opens_whole(tmp_path):
    table = read(TABLE.assign(item_id=range(10), oddball=[_, 1, _, _, _, _, _, 1, _, _])).to_frame()
    # It numbered the words alphabetically, and took a flag to be of the whole list.
    path = save_h5(
        tmp_path / "a.h5",
        pres_itemids=[[3, 4, 6], [1, 2, 5]],
        recalls=[[3, 1, 0], [2, 0, 0]],
        listLength=[[3], [3]],
        list=[[1], [2]],
        oddball=[[1.0], [1.0]],
    )
    content = io.BytesIO()
    table.to_parquet(content, index=False)
    with h5py.File(path, "r+") as file:
        file["reinstate/long_table"] = np.frombuffer(content.getvalue(), np.uint8)
        file["reinstate/long_table"].attrs["format_version"] = 1
    pd.testing.assert_frame_equal(read(path).to_frame(), table)
    assert read(path).notes == ()
    with h5py.File(path, "r+") as file:
        file["data/pres_itemids"][0, 0] = 9
    assert "changed since" in read(path).notes[0]


@pytest.mark.parametrize("name", WRITTEN)
def test_missing_lists_stay_declared(tmp_path, name):
    data = read(TABLE, missing_lists="true").select(list=2)
    for each in (data, reinstate.simulate(reinstate.CMR(), data, PARAMS, repeats=2)):
        each.write(tmp_path / name, overwrite=True)
        again = read(tmp_path / name)
        for table in (again.to_frame(), again.lists):
            assert table["missing_lists"].dtype == bool
            assert table["missing_lists"].all()
    assert not read(tmp_path / name, missing_lists=False).has_column("missing_lists")


def test_missing_lists_can_be_declared_of_any_data(tmp_path, peers):
    jaxcmr = save_h5(tmp_path / "a.h5", recalls=RECALLS)
    for data in (
        read(RECALLS, length=3, missing_lists=True),
        read(jaxcmr, missing_lists=True),
        peers,
    ):
        assert data.lists["missing_lists"].all()
    for data in (read(TABLE), read("example:categories")):
        assert not data.has_column("missing_lists")
    joined = read(TABLE.assign(missing_lists=["TRUE", *[_] * 9]))
    assert joined.lists["missing_lists"].tolist() == [True, False]
    with pytest.raises(DataError, match="True or False"):
        read(TABLE.assign(missing_lists=3))

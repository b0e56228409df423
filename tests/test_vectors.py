import gzip
import json
import socket
import zipfile

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from reinstate import DataError, read_vectors
from reinstate.data import hub

GLOVE = "cat 1 2 3\nNew 9 9 9\nnew -1e-1 0.5 0\nnull 4 5 6\n"
AS_SAVED = {
    "glove": GLOVE,
    "word2vec": "4 3\n" + GLOVE.replace("\n", " \n"),
    "windows": "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"),
    "old mac": GLOVE.replace("\n", "\r"),
    "aligned": GLOVE.replace(" ", "   "),
    "tabs": GLOVE.replace(" ", "\t"),
}


@pytest.mark.parametrize("name", ["words.txt", "words.txt.gz"])
@pytest.mark.parametrize("form", AS_SAVED)
def test_text_files(tmp_path, form, name):
    content = AS_SAVED[form].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    vectors = read_vectors(tmp_path / name)
    np.testing.assert_allclose(
        vectors.lookup(["NULL", "new", "Cat"]), [[4, 5, 6], [-0.1, 0.5, 0], [1, 2, 3]]
    )
    with pytest.raises(DataError, match="no vector for 2 of the studied words: OWL, elk"):
        vectors.lookup(["OWL", "cat", "elk"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "does not start with a word"),
        ("cat,1,2,3\n", "does not start with a word"),
        ("cat 1,5 2,5\n", "line 1"),
        ("dog 1 2 3\n\ncat 1 2\n", "line 3.*3 numbers"),
        ("dog 1 2\ncat 1 2 3\n", "line 2.*2 numbers"),
        ("2 3\ncat 1 2 3 4\ndog 1 2 3 4\n", "line 2.*3 numbers"),
        ("2 3\n", "does not start with a word"),
        ("dog 1 2\ncat nan 1\n", "line 2"),
        ("dog 1 2\ncat 0 0\n", "line 2.*not all zero"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "words.txt").write_text(text)
    with pytest.raises(DataError, match=rf"words\.txt.*{message}"):
        read_vectors(tmp_path / "words.txt").lookup(["cat"])


def from_lines(tmp_path, *lines):
    (tmp_path / "words.txt").write_text("\n".join(lines), encoding="utf-8")
    return read_vectors(tmp_path / "words.txt")


def test_the_word_in_lower_case_wins_and_else_the_first(tmp_path):
    lines = ["Apple 1 0", "apple 0 1", "APPLE 2 2", "apple 3 3", "Paris 4 4", "PARIS 5 5"]
    found = from_lines(tmp_path, *lines).lookup(["apple", "APPLE", "paris"])
    assert found.tolist() == [[0, 1], [0, 1], [4, 4]]


@pytest.mark.parametrize("phrase", ["ice cream", "ice_cream", "Ice_Cream", "ice\xa0cream"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("gap", [" ", "\t"])
def test_phrases(tmp_path, phrase, place, gap):
    lines = ["ice 1 0 0", "cream 0 1 0"]
    lines.insert(place, f"{phrase}{gap}0 0 1")
    found = from_lines(tmp_path, *lines).lookup(["ice", "cream", "ICE CREAM", "ice_cream"])
    assert found.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]]


def test_a_phrase_may_end_in_a_number(tmp_path):
    vectors = from_lines(tmp_path, "cat 1 1", "route 66 1 2", "route 3 4")
    assert vectors.lookup(["route 66", "route"]).tolist() == [[1, 2], [3, 4]]


def test_random_vectors_belong_to_the_word():
    vectors = read_vectors(None).lookup(["cat", "CAT", *map(str, range(200))])
    assert vectors[0].tolist() == vectors[1].tolist()
    # SHAKE-256 of no input starts 46 b9 dd 2b (FIPS 202). Saved networks rely on it.
    assert (read_vectors(None).lookup([""])[0, :2] * 2**15).tolist() == [0xB946 - 2**16, 0x2BDD]
    assert np.corrcoef(vectors[2:])[np.triu_indices(200, 1)].std() == pytest.approx(
        50**-0.5, rel=0.1
    )


def test_glove_by_name_is_read_from_the_hubs_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "archive.zip", "w") as archive:
        archive.writestr("glove.6B.50d.txt", GLOVE)
    files = {("stanfordnlp/glove", "glove.6B.zip"): tmp_path / "archive.zip"}
    monkeypatch.setattr(hub, "download", lambda *name: files[name])
    assert read_vectors("glove-50").lookup(["cat"]).tolist() == [[1, 2, 3]]


def byte_level(add_prefix_space):
    """As GPT-2 and SmolLM, for which Ġ is a space."""
    vocabulary = {"a": 0, "Ġox": 1, "o": 2, "x": 3, "Ġ": 4, "Ġo": 5}
    return {
        "pre_tokenizer": {
            "type": "ByteLevel",
            "add_prefix_space": add_prefix_space,
            "trim_offsets": True,
        },
        "model": {"type": "BPE", "vocab": vocabulary, "merges": ["Ġ o", "Ġo x"]},
    }


# In each, the word ox is token 1, and oxx is tokens 1 and 3.
TOKENIZERS = {
    "gpt2": byte_level(False),
    "gpt2 that adds the space": byte_level(True),
    "bert": {
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {"a": 0, "ox": 1, "[UNK]": 2, "##x": 3},
        },
    },
    "t5": {
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"},
        "model": {
            "type": "Unigram",
            "unk_id": 2,
            "vocab": [[token, -1.0] for token in ("▁a", "▁ox", "<unk>", "x", "▁", "o")],
        },
    },
    "llama": {
        "normalizer": {
            "type": "Sequence",
            "normalizers": [
                {"type": "Prepend", "prepend": "▁"},
                {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
            ],
        },
        "model": {
            "type": "BPE",
            "vocab": {"a": 0, "▁ox": 1, "o": 2, "x": 3, "▁": 4, "▁o": 5},
            "merges": ["▁ o", "▁o x"],
        },
    },
}
TOKEN_TABLE = np.array([[9, 9], [1, 256], [7, 7], [2, 1], [5, 5], [3, 3]], np.float32)


def stand_in_model(tmp_path, monkeypatch, tokenizer, tensors):
    parts = dict.fromkeys(["normalizer", "pre_tokenizer", "post_processor", "decoder"])
    content = {"version": "1.0", "added_tokens": [], **parts, **TOKENIZERS[tokenizer]}
    (tmp_path / "tokenizer.json").write_text(json.dumps(content))
    save_file(tensors, tmp_path / "model.safetensors")
    monkeypatch.setattr(hub, "download", lambda _, file: str(tmp_path / file))
    return read_vectors("hub:owner/model")


@pytest.mark.parametrize("tokenizer", TOKENIZERS)
def test_a_word_has_the_tokens_that_it_has_in_a_sentence(tmp_path, monkeypatch, tokenizer):
    vectors = stand_in_model(tmp_path, monkeypatch, tokenizer, {"wte.weight": TOKEN_TABLE})
    assert vectors.lookup(["OX", "oxx"]).tolist() == [[1, 256], [1.5, 128.5]]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(
    "name", ["shared.weight", "model.embed_tokens.weight", "text.token_embedding.weight"]
)
def test_tables_of_any_name_and_precision(tmp_path, monkeypatch, name, dtype):
    others = {"lm_head.weight": -TOKEN_TABLE, "position_embedding.weight": -TOKEN_TABLE[:4]}
    tensors = {name: TOKEN_TABLE.astype(dtype), **others}
    # bfloat16 cannot hold 128.5.
    vectors = stand_in_model(tmp_path, monkeypatch, "gpt2", tensors)
    assert vectors.lookup(["oxx"]).tolist() == [[1.5, 128.5]]


def test_a_model_from_the_hub_knows_meaning():
    try:
        socket.getaddrinfo("huggingface.co", 443)
    except OSError:
        pytest.skip("huggingface.co cannot be reached")
    vectors = read_vectors("hub:sentence-transformers/all-MiniLM-L6-v2")
    similarity = np.corrcoef(vectors.lookup(["KING", "queen", "dishwasher", "washer"]))
    assert vectors.dimensions == 384
    assert similarity[0, 1] > similarity[0, 2] + 0.2 < similarity[2, 3]
    with pytest.raises(DataError, match="no vector"):
        vectors.lookup(["\N{SNOWMAN}"])
    with pytest.raises(DataError, match="could not be fetched"):
        read_vectors("hub:not a name")


def test_the_peers_pool(shared):
    pool = (shared / "data/words/wasnorm_wordpool.txt").read_text().split()
    assert read_vectors(shared / "data/words/peers_glove_6B_50d.txt").lookup(pool).shape == (
        1638,
        50,
    )

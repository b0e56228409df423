import gzip
import socket
import zipfile

import numpy as np
import pytest

from reinstate import DataError, read_vectors
from reinstate.data import hub

GLOVE = "cat 1 2 3\nNew -1e-1 0.5 0\nnew 9 9 9\nnull 4 5 6\n"
AS_SAVED = {
    "glove": GLOVE,
    "word2vec": "4 3\n" + GLOVE.replace("\n", " \n"),
    "windows": "\ufeff" + GLOVE.replace("\n", "\r\n\r\n"),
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
        ("dog 1 2\ncat nan 1\n", "line 2"),
        ("dog 1 2\ncat 0 0\n", "line 2.*not all zero"),
    ],
)
def test_bad_files(tmp_path, text, message):
    (tmp_path / "words.txt").write_text(text)
    with pytest.raises(DataError, match=rf"words\.txt.*{message}"):
        read_vectors(tmp_path / "words.txt").lookup(["cat"])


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

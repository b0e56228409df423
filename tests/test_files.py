"""Reading text in chunks: the same text, in little memory, and with bad files refused early."""

import gzip
import io
import tracemalloc
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reinstate import DataError, read_vectors
from reinstate.data import files

MIB = 2**20


@contextmanager
def allocating_at_most(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] <= limit
    finally:
        tracemalloc.stop()


@given(st.text("a é€😀\r\n", max_size=30), st.integers(1, 7), st.booleans())
def test_chunks_may_end_anywhere(tmp_path, monkeypatch, text, chunk, packed):
    monkeypatch.setattr(files, "CHUNK_BYTES", chunk)
    path, content = tmp_path / ("a.gz" if packed else "a"), text.encode("utf-8-sig")
    path.write_bytes(gzip.compress(content) if packed else content)
    assert files.read_text(path) == text
    assert list(files.read_lines(path)) == io.StringIO(text, newline=None).read().splitlines()


@pytest.mark.parametrize("bad", [b"\0", b"\xe9\n", b"\xe2\x82"])
@pytest.mark.parametrize("chunk", [1, 3, 100])
def test_the_line_that_is_not_text_is_named(tmp_path, monkeypatch, bad, chunk):
    monkeypatch.setattr(files, "CHUNK_BYTES", chunk)
    (tmp_path / "a").write_bytes("é\nb\nc".encode() + bad)
    with pytest.raises(DataError, match="line 3: this is not UTF-8"):
        list(files.read_lines(tmp_path / "a"))


def test_a_small_file_reserves_little(tmp_path):
    (tmp_path / "a").write_text("word")
    with allocating_at_most(4 * MIB):
        assert files.read_text(tmp_path / "a") == "word"


@pytest.mark.parametrize(("line", "message"), [(b"\0" * 8, "UTF-8|limit"), (b"a 1 2 3\n", "limit")])
@pytest.mark.parametrize("read", [files.read_text, read_vectors])
def test_a_gzip_that_unpacks_past_the_limit_is_never_held(
    tmp_path, monkeypatch, read, line, message
):
    monkeypatch.setattr(files, "MAX_BYTES", 99 * MIB)
    (tmp_path / "a.gz").write_bytes(gzip.compress(line * (MIB // 8), compresslevel=1) * 100)
    with allocating_at_most(40 * MIB), pytest.raises(DataError, match=message):
        read(tmp_path / "a.gz")


def test_a_gzip_at_the_limit_is_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 3 * MIB)
    (tmp_path / "a.gz").write_bytes(gzip.compress(b"ab\n" * MIB))
    assert files.read_text(tmp_path / "a.gz") == "ab\n" * MIB


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "a").write_text("a" * 3 * MIB)
    with pytest.raises(DataError, match="a line past the limit"):
        read_vectors(tmp_path / "a")

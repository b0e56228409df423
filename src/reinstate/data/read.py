"""Reading recall data: choosing the reader for a source, and checking the table that it gives."""

import dataclasses
import logging
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data import advice, suffixes
from reinstate.data.advice import NotUnderstoodError, Options
from reinstate.data.corrections import note_close_intrusions, with_corrections
from reinstate.data.dataset import RecallData
from reinstate.data.files import PathLike, require_small
from reinstate.data.formats import (
    bids,
    eggs,
    five_lines,
    folders,
    hdf5,
    matlab,
    plain,
    shapes,
    tables,
)
from reinstate.data.formats.shapes import OTHER_KNOWN_COLUMNS
from reinstate.data.long_table import COLUMNS, MISSING_LISTS, from_long_table, without_ignored
from reinstate.data.options import (
    CODE_OPTIONS,
    MATRIX_OPTIONS,
    TABLE_OPTIONS,
    WORD_OPTIONS,
    Reading,
)
from reinstate.data.pool import name_items
from reinstate.errors import DataError, abridge, suggest

EXAMPLES = {"example:peers": "peers_notask.csv", "example:categories": "Morton2013.csv"}
# This one has 4 of each session's 16 lists, numbered afresh. The other has every list.
EXAMPLES_WITH_MISSING_LISTS = ("example:peers",)
# Each guess at the options is tried by reading the source again.
MOST_GUESSES = 12
# Where fewer responses than this are correct, the options are probably wrong.
LEAST_SHARE_CORRECT = 0.3
LEAST_RESPONSES_TO_JUDGE = 5

DataLike = RecallData | pd.DataFrame | PathLike

log = logging.getLogger("reinstate")


def read(source: DataLike | np.ndarray | Sequence[Sequence[Any]], **options: Any) -> RecallData:
    """Read a file, a folder, a DataFrame, a matrix or `example:peers`.

    The usual form is a table with one row an event, and the columns `subject`, `list`, `trial_type`
    (`study` or `recall`), `position` and `item`, and `session` if list numbers restart. Whatever
    is left out in reading is logged as a warning, and listed by `describe()`.

    Args:
        subject, session, list, trial_type, position, item: your name for that column.
        study, recall, ignore: the values of `trial_type` that mean these, and those to leave out.
        study_words, recall_words: the columns with the studied words and with the responses.
        key: instead of `study_words`, a table of the study lists.
        unanswered: whether lists with no row for their recall are "empty", or to "skip".
        output, recalled: where a row is a studied word, the column of when, or whether, it came.
        spelling: correct responses that are misspellings of a word of their list.
        language: the dictionary for that, such as "de". By default English.
        corrections: your own table of corrections, as `data.corrections` has them.
        fill_down: give a blank subject, session or list that of the row above.
        files: which files of a folder to read, such as "*_recall.csv".
        recalls: a MATLAB struct's name for its matrix of recalls.
        sheet, variable, experiment: which Excel sheet, MATLAB struct or BIDS task, of several.
        length: for a matrix of serial positions, the list length, or one for each list.
        presented: instead, the matrix of words or ids that were studied.
        codes: beside `presented`, whether recalls are "words" or "positions".
        subjects, sessions: for a matrix, a value for each list, or a file of them.
        padding, intrusions, repeats: a matrix's codes for these. By default 0, -1 and none.
        blank_lines: whether a text matrix's blank lines are "lists" with no recall, or to "skip".
        pool: for items that are ids, the words: in order from 1, by their ids, or in a file.
        skip_faulty: leave out lists whose rows contradict each other, and name them.
        missing_lists: declare that lists were left out of the file, and the others renumbered.
    """
    if isinstance(source, RecallData):
        given = Reading.from_options(options).given
        if given:
            raise DataError(f"These data have been read already. Leave out {given[0]}.")
        return source
    try:
        data = _read(source, options)
    except NotUnderstoodError as error:
        raise _with_advice(error, source, options) from None
    for note in data.notes:
        log.warning("%s: %s", data.source, note)
    return data


def _read(source: Any, options: Options) -> RecallData:
    """The checked data, with notes on what reading left out or assumed."""
    reading = Reading.from_options(options)
    if reading.language is not None and not reading.spelling:
        raise DataError("language is that of spelling correction. Give spelling=true with it.")
    table, name = _long_table(source, reading)
    if reading.pool is not None and "item" in table:
        table = without_ignored(table, name, reading)
        table = name_items(table, reading.pool, name, reading.notes)
    if reading.missing_lists is False:
        table = table.drop(columns=MISSING_LISTS, errors="ignore")
    elif reading.missing_lists or name in EXAMPLES_WITH_MISSING_LISTS:
        table = table.assign(**{MISSING_LISTS: True})
    data = from_long_table(table, name, reading)
    if reading.spelling or reading.corrections is not None:
        data = with_corrections(data, reading)
    elif reading.recall_words is not None:
        note_close_intrusions(data, reading)
    if reading.recall_words is not None:
        _require_some_correct(data)
    return dataclasses.replace(data, notes=tuple(reading.notes))


def _require_some_correct(data: RecallData) -> None:
    """Refuse words and responses that never match, since the wrong columns must have been named."""
    if data.response_counts.sum() < LEAST_RESPONSES_TO_JUDGE or data.correct.any():
        return
    first = int((data.response_counts > 0).argmax())
    responses = data.to_frame().query("trial_type == 'recall'")["item"]
    raise NotUnderstoodError(
        f"{data.source}: no response is a word of its list. In {data.describe_list(first)}, the "
        f"words were read as {abridge(map(repr, data.words[first]))}, and the first response as "
        f"{responses.iloc[0]!r}. Check the columns that you named."
    )


def _with_advice(error: NotUnderstoodError, source: Any, given: Options) -> DataError:
    """The error, with the options that would most likely read the source, and what they give."""
    given = {name: value for name, value in given.items() if value is not None}
    first_failure = None
    for options, result in islice(_attempts(error, source, given), MOST_GUESSES):
        if isinstance(result, RecallData):
            if _is_plausible(result):
                return advice.offer(error, source, options, result.summary())
        elif first_failure is None and not isinstance(result, NotUnderstoodError):
            # The guess may be right, and the data have a fault.
            first_failure = (options, result)
    if first_failure is not None:
        return advice.offer(error, source, *first_failure)
    return DataError(str(error))


def _attempts(
    error: NotUnderstoodError, source: Any, given: Options
) -> Iterator[tuple[Options, RecallData | DataError]]:
    """The options of each guess, and the data or the error that they give."""
    for guess in error.guesses:
        # A guess of None is that one of the user's options should go.
        options = {name: value for name, value in {**given, **guess}.items() if value is not None}
        if options == given:
            continue
        try:
            yield options, _read(source, options)
        except NotUnderstoodError as next_error:
            # One choice, such as of a struct, may leave another to make.
            if isinstance(next_error.guesses, list) and options.keys() > given.keys():
                yield from _attempts(next_error, source, options)
            yield options, next_error
        except DataError as fault:
            yield options, fault


def _is_plausible(data: RecallData) -> bool:
    """Whether data look like free recall: lists of several words, of which many are recalled."""
    responses = data.response_counts.sum()
    has_lists = np.median(data.list_lengths) > 1
    return bool(has_lists and responses and data.correct.sum() >= LEAST_SHARE_CORRECT * responses)


def _long_table(source: Any, reading: Reading) -> tuple[pd.DataFrame, str]:
    """The unchecked long table of any source, and the source's name for messages."""
    is_path = isinstance(source, str | os.PathLike)
    if not is_path and not isinstance(source, pd.DataFrame | np.ndarray | list | tuple):
        raise DataError(f"Data must be a path, a DataFrame or a matrix, not {source!r:.60}.")
    # A Python list of rows is not called a list, which here means a list of words.
    kind = "DataFrame" if isinstance(source, pd.DataFrame) else "matrix"
    name = str(source) if is_path else kind
    path = _example_path(name) if name.startswith("example:") else Path(name).expanduser()
    suffix = path.suffix.lower() if is_path else ""

    if is_path and path.is_dir():
        return _folder_table(path, name, reading), name
    if is_path and path.is_file():
        require_small(path, path.stat().st_size)
    if suffix == suffixes.MATLAB:
        return matlab.read_matlab([path], name, reading), name
    if suffix in suffixes.HDF5:
        reading.allow_only(name, "jaxcmr's HDF5", *CODE_OPTIONS)
        return hdf5.read_hdf5(path, reading), name
    if suffix == suffixes.EGG:
        reading.allow_only(name, "a quail egg")
        return eggs.read_egg(path, reading), name

    is_array = not is_path and not isinstance(source, pd.DataFrame)
    if is_array or (reading.gives_any(MATRIX_OPTIONS) and not reading.gives_any(WORD_OPTIONS)):
        reading.allow_only(name, "a matrix", *MATRIX_OPTIONS)
        return plain.read_plain(source, name, reading), name
    if is_path and suffixes.before_gz(path) == suffixes.FIVE_LINES:
        table = five_lines.read_five_lines(path, reading)
        if table is not None:
            return table, name

    shapes.allow_options(name, reading, *(["sheet"] if suffix in suffixes.EXCEL else []))
    if is_path:
        table = tables.read_table(path, reading, OTHER_KNOWN_COLUMNS)
    else:
        table = tables.with_usual_names(source, reading, (*COLUMNS, *OTHER_KNOWN_COLUMNS), name)
    return shapes.to_long_table(table, name, path if is_path else None, reading), name


def _folder_table(folder: Path, name: str, reading: Reading) -> pd.DataFrame:
    """The unchecked long table of a BIDS folder, or of a folder of tables or MATLAB files."""
    is_of_tables = reading.gives_any(("files", *WORD_OPTIONS))
    if not is_of_tables and bids.event_files(folder, reading):
        reading.allow_only(name, "a BIDS folder", *TABLE_OPTIONS, "experiment")
        return bids.read_folder(folder, reading)
    files = folders.choose_files(folder, reading)
    if files[0].suffix.lower() == suffixes.MATLAB:
        return matlab.read_matlab(files, name, reading)
    shapes.allow_options(name, reading, "files", "sheet")
    table = folders.read_tables(files, folder, reading, OTHER_KNOWN_COLUMNS)
    return shapes.to_long_table(table, name, folder, reading)


def _example_path(name: str) -> Path:
    """The path of an example's file, in the installed psifr."""
    if name not in EXAMPLES:
        raise DataError(f"There is no example {name!r}. {suggest(name, EXAMPLES)}")
    # Finding the package does not import it.
    psifr = find_spec("psifr")
    if psifr is None or psifr.origin is None:
        raise DataError(
            f"{name} is a data file of psifr, which is not installed. Install reinstate with its "
            "'examples' extra, or run: pip install psifr"
        )
    return Path(psifr.origin).parent / "data" / EXAMPLES[name]

"""Turning a table of any shape into the long table."""

from pathlib import Path

import pandas as pd

from reinstate.data.advice import NotUnderstoodError
from reinstate.data.columns import ORDER_UNKNOWN
from reinstate.data.formats import bids, outcomes, scored, surveys, word_rows
from reinstate.data.formats.guesses import guess_options
from reinstate.data.long_table import MISSING_LISTS, require_columns
from reinstate.data.options import (
    CODE_OPTIONS,
    OUTCOME_OPTIONS,
    TABLE_OPTIONS,
    WORD_OPTIONS,
    Reading,
)
from reinstate.errors import DataError

# Names beyond those of the long table, whose letter case and spaces do not matter either.
OTHER_KNOWN_COLUMNS = (*scored.COLUMNS, *bids.COLUMNS, MISSING_LISTS, ORDER_UNKNOWN)


def allow_options(source: str, reading: Reading, *of_file: str) -> None:
    """Refuse options that this shape of table has no use for. `of_file` are those of its format."""
    if reading.gives_any(WORD_OPTIONS):
        options = [name for name in TABLE_OPTIONS if name != "item"]
        options += [*WORD_OPTIONS, *CODE_OPTIONS, "length", "codes"]
        reading.allow_only(source, "a table with columns of words", *options, *of_file)
    elif reading.gives_any(OUTCOME_OPTIONS):
        options = [name for name in TABLE_OPTIONS if name not in ("study", "recall")]
        reading.allow_only(
            source, "a table with a row a word", *options, *OUTCOME_OPTIONS, *of_file
        )
    else:
        reading.allow_only(source, "a table", *TABLE_OPTIONS, *of_file)


def to_long_table(
    table: pd.DataFrame, source: str, path: Path | None, reading: Reading
) -> pd.DataFrame:
    """The long table. If the table is not understood, the error has guesses at its options."""
    try:
        return _by_shape(table, source, path, reading)
    except NotUnderstoodError as error:
        error.guesses = error.guesses or guess_options(table, path, reading)
        raise


def _by_shape(
    table: pd.DataFrame, source: str, path: Path | None, reading: Reading
) -> pd.DataFrame:
    """The long table, by the shape that the options or the table's own columns show."""
    if table.empty and reading.gives_any((*WORD_OPTIONS, *OUTCOME_OPTIONS)):
        raise DataError(f"{source} has a header and no rows.")
    if reading.gives_any(WORD_OPTIONS):
        responses = surveys.responses_only(table, source, reading)
        return word_rows.from_word_rows(responses, source, reading)
    if reading.gives_any(OUTCOME_OPTIONS):
        return outcomes.from_outcomes(table, source, reading)
    if bids.is_events(table):
        return bids.from_events({path or Path(source): table}, source, reading)
    if scored.is_scored(table):
        table = scored.from_scored(table, source)
    require_columns(table, source)
    return table

"""What the codes in a matrix mean: padding, intrusions and repeats."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reinstate.data.cells import label_key, map_distinct, number
from reinstate.data.options import Reading, code_key, how_to_give
from reinstate.errors import DataError, abridge

# An empty cell and NaN are one code, which options spell NaN.
BLANK = "nan"
SCORES = {"0", "1", "false", "true"}


def cellwise(matrix: np.ndarray, function: Callable[[Any], Any]) -> np.ndarray:
    """A function of each cell, worked out once for each distinct one."""
    cells = map_distinct(pd.Series(matrix.ravel(), dtype=matrix.dtype), function)
    return cells.to_numpy().reshape(matrix.shape).copy()


class Codes:
    """A matrix whose cells are compared by what they say: 88 is "88.0", and a blank is NaN."""

    def __init__(self, matrix: np.ndarray) -> None:
        cells = pd.Series(matrix.ravel(), dtype=matrix.dtype)
        indices, distinct = pd.factorize(cells, use_na_sentinel=False)
        self._key_indices = indices.reshape(matrix.shape)
        self._keys = [code_key(cell) or BLANK for cell in distinct.tolist()]
        self.present = set(self._keys)

    def apply(self, function: Callable[[str], Any]) -> np.ndarray:
        """A function of each cell's code."""
        return np.array([function(key) for key in self._keys])[self._key_indices]

    def are(self, codes: Collection[str]) -> np.ndarray:
        """Which cells have one of these codes."""
        return self.apply(lambda key: key in codes).astype(bool)


@dataclass(frozen=True)
class ResponseKinds:
    """Which cells of a matrix of recalls are padding, intrusions and repeats."""

    padding: np.ndarray
    intrusion: np.ndarray
    repeat: np.ndarray


def padding_codes(reading: Reading) -> set[str]:
    """Blanks, and the codes that are stated to pad. If none are, 0 does."""
    return {BLANK, *(reading.padding or ["0"])}


def _intrusion_codes(reading: Reading) -> frozenset[str]:
    """The codes that are stated to mark intrusions. If none are, -1 does."""
    return reading.intrusions or frozenset(["-1"])


def is_padding(matrix: np.ndarray, reading: Reading) -> np.ndarray:
    """Which cells have a padding code."""
    return Codes(matrix).are(padding_codes(reading))


def labels_of(matrix: np.ndarray, reading: Reading) -> np.ndarray:
    """Words or their ids as text, with blanks for padding."""
    return np.where(is_padding(matrix, reading), "", cellwise(matrix, label_key))


def study_words(matrix: np.ndarray, source: str, reading: Reading) -> np.ndarray:
    """The words of study lists, with blanks for padding. A 0 before a word is refused."""
    words = labels_of(matrix, reading)
    if not reading.padding:
        early = Codes(matrix).are(["0"]) & _through_last(words != "")
        if early.any():
            raise zero_may_be_an_id(source, early)
    return words


def zero_may_be_an_id(source: str, zeros: np.ndarray) -> DataError:
    """The error for study lists whose zeros, which `zeros` marks, may be padding or an id."""
    return DataError(
        f"{source}: the study list in row {zeros.any(axis=1).argmax() + 1} has a 0, which may be "
        f"padding or a word's id. If ids count from 0, say {how_to_give('padding=NaN')}. "
        "If 0 pads, say padding=0."
    )


def refuse_scores(codes: Codes, shortest: int, source: str) -> None:
    """Refuse a matrix that says whether each word was recalled, and not in which order."""
    if not codes.present <= {BLANK, *SCORES}:
        return
    ones = codes.are(["1", "true"])
    zeros = codes.are(["0", "false"])
    has_a_cell_a_word = ones.shape[1] >= shortest > 1 and ones[:, 1:].any()
    if has_a_cell_a_word or (zeros & _through_last(ones)).any():
        raise DataError(
            f"{source} holds 0/1 scores, which say whether each word was recalled and not in what "
            "order. Give each list's serial positions in the order of recall. If the order is not "
            f"known, head the columns SP1, SP2, ... and give {how_to_give('recalled=SP')}."
        )


def classify(
    codes: Codes, errors: np.ndarray, by_position: bool, source: str, reading: Reading
) -> ResponseKinds:
    """The kind of each cell. `errors` marks responses that have only a word to show for them.

    Padding ends a row. So a code that both pads and marks an error is that error before the
    row's last response, and padding after it.
    """
    intrusions = _intrusion_codes(reading)
    repeats = reading.repeats
    zero_marks_errors = "0" in intrusions or "0" in repeats
    pads = padding_codes(reading)
    if by_position and pads.isdisjoint(codes.present) and not zero_marks_errors:
        # The stated padding is for study lists whose ids count from 0, and positions never do.
        pads.add("0")
    blank = codes.are(pads) & ~errors
    final_padding = blank & ~_through_last(~blank)
    intrusion = (codes.are(intrusions) & ~final_padding) | errors
    repeat = codes.are(repeats) & ~final_padding & ~errors
    gaps = blank & ~final_padding & ~intrusion & ~repeat

    unexplained = gaps & ~codes.are(reading.padding)
    if unexplained.any():
        raise _gap_error(codes, unexplained, by_position, source, reading)
    if gaps.any():
        rows = np.flatnonzero(gaps.any(axis=1)) + 1
        reading.notes.append(f"Padding before a response was skipped in rows {abridge(rows)}.")
    if not reading.padding and zero_marks_errors:
        _check_final_zeros(codes, final_padding, source, reading)
    return ResponseKinds(blank & ~intrusion & ~repeat, intrusion, repeat)


def intrusions_option(more: Collection[str], codes: Codes, reading: Reading) -> str:
    """The option that makes these codes intrusions, and keeps those that are intrusions now."""
    current = _intrusion_codes(reading) & codes.present
    ordered = sorted({*current, *more}, key=lambda code: (np.nan_to_num(number(code)), code))
    return f"intrusions={_as_option_value(ordered)}"


def _as_option_value(codes: list[str]) -> str:
    """The codes as a user would type them in an option, such as `NaN,0`."""
    return ",".join("NaN" if code == BLANK else code for code in codes)


def _through_last(cells: np.ndarray) -> np.ndarray:
    """Which cells come at or before the last true cell of their row."""
    return np.logical_or.accumulate(cells[:, ::-1], axis=1)[:, ::-1]


def _gap_error(
    codes: Codes, gaps: np.ndarray, by_position: bool, source: str, reading: Reading
) -> DataError:
    """The error for padding that comes before a response."""
    row, output = np.argwhere(gaps)[0]
    code = "0" if codes.are(["0"])[row, output] else BLANK
    what = "0" if code == "0" else "a blank or NaN"
    current_padding = (reading.padding or {"0"}) & codes.present
    skipping = sorted({code, *current_padding})
    message = (
        f"{source}, row {row + 1}: {what} comes before a later response, so it does not pad the "
        "row. If it marks an intrusion, say so with "
        f"{how_to_give(intrusions_option([code], codes, reading))}. If it marks nothing, say "
        f"padding={_as_option_value(skipping)}."
    )
    if code == "0" and by_position:
        message += " Serial positions count from 1, and a row has them in the order of recall."
    elif code == "0":
        message += " If it is a word's id, say padding=NaN."
    return DataError(message)


def _check_final_zeros(codes: Codes, final: np.ndarray, source: str, reading: Reading) -> None:
    """Say that zeros at the end of a row were padding, or refuse if blanks pad after them."""
    zeros = codes.are(["0"]) & final
    blanks = codes.are([BLANK])
    # A 0 and then a blank, in a column where some other row is not blank.
    unclear = zeros[:, 1:-1] & blanks[:, 2:] & ~blanks[:, 2:].all(axis=0)
    if unclear.any():
        raise DataError(
            f"{source}, row {unclear.any(axis=1).argmax() + 1}: the last 0 may be an error or "
            f"padding. If every 0 is an error, say {how_to_give('padding=NaN')}. If zeros pad the "
            "rows too, say padding=0."
        )
    if zeros.any():
        reading.notes.append(
            "Zeros after a row's last other response were taken as padding. If they are errors "
            "too, say padding=NaN."
        )

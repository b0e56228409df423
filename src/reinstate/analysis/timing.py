"""Inter-response times."""

import numpy as np
import pandas as pd

from reinstate.analysis.groups import By
from reinstate.analysis.masking import choices
from reinstate.analysis.tally import Tally
from reinstate.analysis.temporal import all_lags
from reinstate.data.cells import NO_NUMBER, map_distinct, numbers, text
from reinstate.data.read import DataLike, read
from reinstate.errors import DataError, ReinstateError, suggest

ALONG = ("output", "lag")


def irt(
    data: DataLike,
    time: str = "rt_ms",
    *,
    by: By = None,
    along: str = "output",
    cumulative: bool = True,
) -> pd.DataFrame:
    """The mean time from one correct recall to the next, where no error comes between them.

    Args:
        time: the column with the time of each response. A blank leaves out its transitions.
        along: "output", the number of the correct recall that ends the interval, or "lag".
        cumulative: whether times run from the start of recall, and not from the last response.
    """
    if along not in ALONG:
        raise ReinstateError(f"Times cannot be along {along!r}. {suggest(along, ALONG)}")
    data = read(data)
    column, responses = data.event_column(time), data.recalls != 0
    times = data.recall_grid(numbers(column))
    written = data.recall_grid(map_distinct(column, lambda cell: text(cell) not in NO_NUMBER, bool))
    gaps = np.diff(times, axis=1, prepend=0) if cumulative else times
    problems = {
        "is not a number": written & ~np.isfinite(times),
        "runs backward. If it holds intervals, set cumulative=false": responses & (gaps < 0),
    }
    for problem, bad in problems.items():
        if bad.any():
            where = data.describe_list(int(bad.any(axis=1).argmax()))
            raise DataError(f"{data.source}, {where}: {time} {problem}.")
    axis = all_lags(data) if along == "lag" else np.arange(2, data.presented.shape[1] + 1)
    tally = Tally(data, by, **{along: axis})
    for step in choices(data, after=1):
        bins = step.item - step.previous - axis[0] if along == "lag" else step.output - 1
        tally.score(tally.groups.of_transitions(step)[:, 0], bins, gaps[step.lists, step.response])
    return tally.table("irt")

"""The analyses, by the names that the command line uses."""

from collections.abc import Callable

import pandas as pd

from reinstate.analysis import category, curves, mistakes, semantic, temporal, timing

MEASURES: dict[str, Callable[..., pd.DataFrame]] = {
    "spc": curves.spc,
    "pfr": curves.pfr,
    "pnr": curves.pnr,
    "stop": curves.stop_probability,
    "lag-crp": temporal.lag_crp,
    "compound-lag-crp": temporal.compound_lag_crp,
    "lag-rank": temporal.lag_rank,
    "semantic-crp": semantic.semantic_crp,
    "distance-rank": semantic.distance_rank,
    "category-crp": category.category_crp,
    "arc": category.arc,
    "lbc": category.lbc,
    "repeats": mistakes.repeats,
    "intrusions": mistakes.intrusions,
    "intrusion-lag": mistakes.intrusion_lag,
    "irt": timing.irt,
}

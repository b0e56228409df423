"""The claims of Figure 3, and each method's verdict on them."""

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED
from reinstate.paper import fig3_design as design
from reinstate.paper.claims import Claim

SIGNIFICANCE = 0.05
# A model's mean curve fits well if it is within this RMSE of people's.
GOOD_FIT = 0.05

METHODS = {
    design.CURVE_CMR: "CMR",
    design.LITERAL: "the paper's method",
    design.OURS: "our method",
    design.POPULATION: "one network for everyone",
}
SPLITS = {design.MAIN: "5% held out", design.QUARTER: "a quarter held out"}
CURVES = {
    "spc": "serial position curve",
    "pfr": "probability of first recall",
    "lag-crp": "lag-CRP",
}
SHORT_NAMES = {"spc": "SPC", "pfr": "PFR", "lag-crp": "lag-CRP"}


def claims(curves: pd.DataFrame, tests: pd.DataFrame) -> list[Claim]:
    """A verdict on each claim, for each method and split that the tables have."""
    tests = tests[tests["network"].isin(design.NETWORKS)]
    return [
        *_group_fits(curves),
        *_advantages(tests),
        *_other_split(tests),
        *_less_data(tests),
    ]


def _group_fits(curves: pd.DataFrame) -> list[Claim]:
    """Whether each model's curves, averaged over subjects, are close to people's."""
    statement = "The model reproduces people's mean curves on held-out lists."
    labels = [label for label in METHODS if label in curves]
    main = curves[curves["condition"] == design.MAIN]
    means = main.groupby(["measure", "x"])[[design.PEOPLE, *labels]].mean()
    found = []
    for label in labels:
        squares = (means[label].fillna(0) - means[design.PEOPLE]) ** 2
        errors = squares.groupby("measure").mean() ** 0.5
        listed = ", ".join(f"{SHORT_NAMES[name]} {errors[name]:.3f}" for name in COMPARED)
        evidence = f"RMSE of the mean curves: {listed}. Each must be under {GOOD_FIT}."
        holds = bool((errors < GOOD_FIT).all())
        found.append(Claim("3D–F", statement, METHODS[label], holds, evidence))
    return found


def _advantages(tests: pd.DataFrame) -> list[Claim]:
    """For each curve, whether each network's RMSE is significantly lower than CMR's."""
    found = []
    for measure, panel in zip(COMPARED, "GHI", strict=True):
        statement = f"The network predicts a subject's held-out {CURVES[measure]} better than CMR."
        chosen = tests[(tests["measure"] == measure) & tests["condition"].isin(list(SPLITS))]
        for test in chosen.to_dict("records"):
            evidence = (
                f"RMSE {test['network_rmse']:.3f} against CMR's {test['cmr_rmse']:.3f} (noise "
                f"floor {test[design.FLOOR]:.3f}), lower for {test['below_zero']} of "
                f"{test['subjects']} subjects"
            )
            if np.isnan(test["p"]):
                holds = None
                evidence += ", with too few data for a test."
            else:
                holds = bool(test["difference"] < 0 and test["p"] < SIGNIFICANCE)
                evidence += f", p = {test['p']:.2g}."
            method = f"{METHODS[test['network']]}, {SPLITS[test['condition']]}"
            found.append(Claim(f"3{panel}", statement, method, holds, evidence))
    return found


def _other_split(tests: pd.DataFrame) -> list[Claim]:
    """Whether each network is also the better on the last sixth of the lists."""
    statement = "The network is also better on another split, which here tests the last lists."
    return _on_all_curves(tests, design.LAST_SIXTH, "S2", statement, network_is_lower=True)


def _less_data(tests: pd.DataFrame) -> list[Claim]:
    """Whether CMR is the better after fitting a quarter of the lists."""
    statement = "With less training data, here a quarter, CMR predicts better than the network."
    return _on_all_curves(tests, design.LESS_DATA, "S3", statement, network_is_lower=False)


def _on_all_curves(
    tests: pd.DataFrame, condition: str, figure: str, statement: str, *, network_is_lower: bool
) -> list[Claim]:
    """For each network, whether the mean RMSEs of all three curves differ in the claimed way."""
    found = []
    for network, rows in tests[tests["condition"] == condition].groupby("network", sort=False):
        as_claimed = rows["difference"] < 0 if network_is_lower else rows["difference"] > 0
        holds = None if rows["p"].isna().any() else bool(as_claimed.all())
        listed = ", ".join(
            f"{SHORT_NAMES[row['measure']]} {row['network_rmse']:.3f} and {row['cmr_rmse']:.3f}"
            for row in rows.to_dict("records")
        )
        evidence = (
            f"Mean RMSE of the network and of CMR, n = {rows['subjects'].max()}: {listed}. All "
            "three must differ as claimed."
        )
        found.append(Claim(figure, statement, METHODS[str(network)], holds, evidence))
    return found

"""The numbers behind Figure 3: curves, their errors, likelihoods, tests and ablations."""

from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd

from reinstate.analysis.distance import COMPARED, bins, curve_grids, rmse
from reinstate.data import RecallData
from reinstate.data.dataset import counted
from reinstate.data.synthetic import with_recalls
from reinstate.errors import abridge
from reinstate.evaluation.paired import paired_test
from reinstate.fitting import Fit
from reinstate.paper import fig3_design as design
from reinstate.paper.fig3_design import CURVE_CMR, FLOOR, PEOPLE, Budget, Condition
from reinstate.runs.journal import Piece

# The curves of one list are little but zeros and ones, so their errors are not tested.
LEAST_TEST_LISTS = 2
# The measure that is a held-out list's mean negative log-likelihood, in nats.
NLL = "nll"


def without_errors(data: RecallData) -> RecallData:
    """The lists without repeats and intrusions, so that every model is given the same events."""
    return with_recalls(data, data.cleaned_recalls()[:, None], data.source)


def predict(fit: Fit, test: RecallData, length: int, budget: Budget, seed: int) -> Piece:
    """A fit's simulated curves and its NLL on the test lists, each with a row a subject."""
    repeats = max(1, round(budget.simulated_lists * len(test.subjects) / len(test)))
    grids = curve_grids(fit.simulate(test, repeats=repeats, seed=seed), length)
    nll = fit.score(without_errors(test))["nll"].to_numpy()
    return grids | {NLL: nll / np.bincount(test.subject_index)}


def curves_and_errors(
    condition: Condition, predictions: Mapping[str, Piece], length: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Everyone's curves on the test lists, and each predictor's RMSE against people's."""
    subjects = condition.test.subjects
    people = curve_grids(condition.test, length)
    # No model can be expected to predict a few lists much better than the subject's others do.
    predictors = {**predictions, FLOOR: curve_grids(condition.fitted, length)}
    curves, errors = [], []
    for measure in COMPARED:
        grids = {label: predictor[measure] for label, predictor in predictors.items()}
        index = pd.MultiIndex.from_product(
            [subjects, bins(measure, length)], names=["subject", "x"]
        )
        values = {label: grid.ravel() for label, grid in grids.items()}
        values[PEOPLE] = people[measure].ravel()
        curves.append(pd.DataFrame(values, index).assign(measure=measure).reset_index())
        distances = {label: rmse(people[measure], grid) for label, grid in grids.items()}
        errors.append(pd.DataFrame({"subject": subjects, "measure": measure, **distances}))
    return (
        pd.concat(curves).assign(condition=condition.name),
        pd.concat(errors).assign(condition=condition.name),
    )


def likelihoods(condition: Condition, predictions: Mapping[str, Piece]) -> pd.DataFrame:
    """For each subject, each model's mean NLL of a test list."""
    nll = {label: prediction[NLL] for label, prediction in predictions.items()}
    return pd.DataFrame({"subject": condition.test.subjects, **nll, "condition": condition.name})


def untested(conditions: list[Condition]) -> dict[str, str]:
    """The conditions with too few test lists for a statistical test, each with a note on why."""
    notes = {}
    for condition in conditions:
        test = condition.test
        scarce = test.subjects[np.bincount(test.subject_index) < LEAST_TEST_LISTS]
        if len(scarce) and condition.name != design.ABLATIONS:
            notes[condition.name] = (
                f"{condition.name} has no p-values, because curves come from one test list for "
                f"{counted(len(scarce), 'subject')} ({abridge(scarce)}). Use subjects with more "
                "lists."
            )
    return notes


def tests(errors: pd.DataFrame, without_p: Collection[str]) -> pd.DataFrame:
    """Mean RMSEs, and the Wilcoxon test of each network's minus that of curve-fitted CMR.

    Args:
        without_p: the conditions whose `w` and `p` are left blank.
    """
    rows = []
    for (condition, measure), group in errors.groupby(["condition", "measure"], sort=False):
        for network in design.NETWORKS:
            test = paired_test((group[network] - group[CURVE_CMR]).to_numpy())
            if condition in without_p:
                test |= {"w": np.nan, "p": np.nan}
            rows.append(
                {
                    "condition": condition,
                    "measure": measure,
                    "network": network,
                    "network_rmse": group[network].mean(),
                    "cmr_rmse": group[CURVE_CMR].mean(),
                    FLOOR: group[FLOOR].mean(),
                    **test,
                }
            )
    return pd.DataFrame(rows)


def ablations(
    condition: Condition,
    ablated: Mapping[str, Piece],
    of_everyone: Mapping[str, Piece],
    length: int,
) -> pd.DataFrame:
    """The mean RMSEs and NLL of each ablation, between those of the models that it lies between.

    Args:
        of_everyone: the predictions of the split with a quarter held out. Its first subjects are
            the ablations', with the same test lists.
    """
    count = len(condition.test.subjects)
    predictions = dict(ablated)
    for label, prediction in of_everyone.items():
        predictions[label] = {name: values[:count] for name, values in prediction.items()}
    _, errors = curves_and_errors(condition, predictions, length)

    descriptions = {
        design.INTRUDING: "The paper's method, free to intrude",
        design.LITERAL: "The paper's method",
        **{label: step.description for label, step in design.STEPS.items()},
        design.OURS: "6. Point at that memory: our method",
        **{label: omission.description for label, omission in design.OMISSIONS.items()},
        CURVE_CMR: "CMR, fitted to curves",
        FLOOR: "Noise floor",
    }
    rows = []
    for label, description in descriptions.items():
        mean_rmse = errors.groupby("measure", sort=False)[label].mean().to_dict()
        nll = np.nan if label == FLOOR else predictions[label][NLL].mean()
        rows.append(
            {"label": label, "method": description, **mean_rmse, NLL: nll, "subjects": count}
        )
    return pd.DataFrame(rows)

"""CMR's parameters, under jaxcmr's names."""

from dataclasses import replace

from reinstate.models.parameters import Parameter

MEMORY_AND_CHOICE = (
    Parameter(
        "encoding_drift_rate",
        (0, 1),
        symbol="β_enc",
        meaning="How far each studied item moves context",
        plausible=(0.05, 0.995),
        scale="logit",
        resolution=0.1,
    ),
    Parameter(
        "start_drift_rate",
        (0, 1),
        symbol="β_start",
        meaning="How far context returns to the list's start before recall",
        plausible=(0.01, 0.99),
        scale="logit",
        resolution=0.1,
    ),
    Parameter(
        "recall_drift_rate",
        (0, 1),
        symbol="β_rec",
        meaning="How far each recalled item moves context",
        plausible=(0.4, 0.995),
        scale="logit",
        resolution=0.1,
    ),
    Parameter(
        "learning_rate",
        (0, 1),
        symbol="γ",
        meaning="Share of an item's retrieved context that was learned in the list",
        plausible=(0.002, 0.98),
        scale="log",
        resolution=0.01,
    ),
    Parameter(
        "shared_support",
        (0, 100),
        symbol="α",
        meaning="Prior support from one item's context for every other item",
        plausible=(0.002, 50),
        scale="log",
        resolution=0.01,
    ),
    Parameter(
        "item_support",
        (0, 100),
        symbol="δ",
        meaning="Prior support from an item's context for that item",
        plausible=(0.02, 98),
        scale="log",
        resolution=0.3,
    ),
    Parameter(
        "primacy_scale",
        (0, 100),
        symbol="φ_s",
        meaning="Extra learning for the first item",
        plausible=(0.05, 98),
        scale="log",
        resolution=0.3,
    ),
    Parameter(
        "primacy_decay",
        (0, 100),
        symbol="φ_d",
        meaning="How fast that extra learning fades over the list",
        plausible=(0.02, 10),
        scale="log",
        resolution=0.3,
    ),
    Parameter(
        "choice_sensitivity",
        (0, 100),
        symbol="τ",
        meaning="How strongly the best supported items win",
        plausible=(0.3, 98),
        scale="log",
        resolution=0.1,
    ),
)

POSITIONAL_STOP = (
    Parameter(
        "stop_probability_scale",
        (0, 1),
        symbol="θ_s",
        meaning="Probability of stopping before the first recall",
        plausible=(0.001, 0.05),
        scale="log",
        resolution=1e-12,
        stopping=True,
    ),
    Parameter(
        "stop_probability_growth",
        (0, 10),
        symbol="θ_r",
        meaning="How fast that probability grows with each recall",
        # Low on purpose. Where P(stop) is at its ceiling, a recall has a fixed cost and no
        # gradient, which traps searches that start steep.
        plausible=(0.02, 0.3),
        scale="log",
        resolution=0.3,
        stopping=True,
    ),
)

SUPPORT_RATIO_STOP = (
    Parameter(
        "stop_probability_floor",
        (1e-6, 0.5),
        symbol="θ_0",
        meaning="Least probability of stopping",
        plausible=(0.001, 0.1),
        scale="log",
        resolution=1e-6,
    ),
    Parameter(
        "stop_sensitivity",
        (0, 100),
        symbol="ε_d",
        meaning="How strongly support for unrecalled items holds off stopping",
        plausible=(0.5, 20),
        scale="log",
        resolution=0.1,
    ),
)

STOP_RULES = {"positional": POSITIONAL_STOP, "support-ratio": SUPPORT_RATIO_STOP}

# The bounds of Zhang, Griffiths & Norman (2023), since the paper gives none.
PAPER_BOUNDS = {
    "encoding_drift_rate": (0.1, 1),
    "recall_drift_rate": (0.1, 1),
    "learning_rate": (0, 1),
    "primacy_scale": (0.1, 5),
    "primacy_decay": (0.5, 3),
    "choice_sensitivity": (0, 10),
    "stop_sensitivity": (0, 5),
}
PAPER_SYMBOLS = {"learning_rate": "γ_FC", "choice_sensitivity": "k"}
NOT_IN_PAPER = ("start_drift_rate", "shared_support", "item_support")


def as_in_paper(parameter: Parameter) -> Parameter:
    """A parameter with the paper's symbol and bounds, which are narrow enough to search evenly."""
    if parameter.name not in PAPER_BOUNDS:
        return parameter
    bounds, symbol = PAPER_BOUNDS[parameter.name], PAPER_SYMBOLS.get(parameter.name)
    return replace(
        parameter, bounds=bounds, symbol=symbol or parameter.symbol, plausible=None, scale="linear"
    )

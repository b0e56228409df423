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


def _rate(name: str, symbol: str, meaning: str) -> Parameter:
    return replace(MEMORY_AND_CHOICE[1], name=name, symbol=symbol, meaning=meaning)


def _weight(name: str, symbol: str, meaning: str, plausible: tuple[float, float]) -> Parameter:
    return Parameter(
        name, (0, 100), symbol=symbol, meaning=meaning, plausible=plausible, scale="log"
    )


ENCODING_STRENGTH = Parameter(
    "encoding_strength",
    (0, 100),
    symbol="η",
    meaning="Factor on an event's learning from context to item",
    plausible=(0.2, 5),
    scale="log",
    default=1,
    listed=False,
)
DISTRACTOR_DRIFT_RATE = _rate(
    "distractor_drift_rate", "β_dist", "How far a unit of distraction before an item moves context"
)
DELAY_DRIFT_RATE = _rate(
    "delay_drift_rate", "β_delay", "How far a unit of distraction before recall moves context"
)
SOURCE_DRIFT_RATE = _rate("source_drift_rate", "β_source", "How far an item moves source context")
SOURCE_SUPPORT = _weight(
    "source_support", "L_sw", "Learning from source context, relative to temporal", (0.005, 2)
)
SHIFT_DRIFT_RATE = _rate(
    "shift_drift_rate", "d", "How far a change of source moves temporal context"
)
EMOTION_SCALE = replace(
    _weight("emotion_scale", "φ_emot", "Extra learning of emotional items", (0.05, 5)),
    bounds=(0, 10),
    resolution=0.1,
)
MFC_SENSITIVITY = replace(
    _weight(
        "mfc_sensitivity",
        "κ",
        "How far an item's strongest presentation dominates the context that it retrieves",
        (0.1, 10),
    ),
    resolution=0.1,
    default=1,
)
SEMANTIC_SUPPORT = _weight("semantic_support", "s", "Support from similar words", (0.02, 20))

# cymr's name for each parameter, and ours.
CYMR_NAMES = {
    "B_enc": "encoding_drift_rate",
    "B_start": "start_drift_rate",
    "B_rec": "recall_drift_rate",
    "B_distract": "distractor_drift_rate",
    "B_retention": "delay_drift_rate",
    "Afc": "shared_input",
    "Dfc": "own_input",
    "Lfc": "learning_rate",
    "Acf": "shared_support",
    "Lcf": "base_learning",
    "P1": "primacy_scale",
    "P2": "primacy_decay",
    "X1": "stop_probability_scale",
    "X2": "stop_probability_growth",
}


def in_cymr(parameter: Parameter) -> Parameter:
    """The parameter under cymr's name for it, if cymr has it."""
    theirs = {ours: theirs for theirs, ours in CYMR_NAMES.items()}
    return replace(parameter, name=theirs.get(parameter.name, parameter.name), symbol="")


CYMR = (
    *map(in_cymr, MEMORY_AND_CHOICE[:3]),
    _weight("Afc", "", "Prior input from an item to every item's unit", (0.001, 0.1)),
    replace(_weight("Dfc", "", "More of that to its own unit", (0.2, 2)), bounds=(1e-4, 100)),
    _weight("Lfc", "", "Learning from item to context", (0.02, 2)),
    _weight("Acf", "", "Prior support from an item's unit for every item", (0.001, 0.1)),
    _weight("Dcf", "", "More of that for the item itself", (0.02, 2)),
    _weight("Lcf", "", "Learning from context to item", (0.2, 2)),
    *map(in_cymr, MEMORY_AND_CHOICE[6:8]),
    replace(_weight("T", "", "Temperature of the choice", (0.2, 5)), bounds=(0.005, 100)),
    *map(in_cymr, POSITIONAL_STOP),
)

# A formula lets these change from one study event, or from one recall, to the next.
OF_STUDY_EVENTS = {
    *("encoding_drift_rate", "learning_rate", "shared_support", "item_support", "primacy_scale"),
    *("primacy_decay", "encoding_strength", "distractor_drift_rate", "source_support"),
    *("shift_drift_rate", "emotion_scale"),
    *("B_enc", "B_distract", "Afc", "Dfc", "Lfc", "Acf", "Dcf", "Lcf", "P1", "P2"),
}
OF_RECALL = {
    *("recall_drift_rate", "choice_sensitivity", "semantic_support", "mfc_sensitivity"),
    *("B_rec", "T", "X1", "X2"),
    *(parameter.name for rule in STOP_RULES.values() for parameter in rule),
}
# These have one value a list.
OF_LISTS = {"start_drift_rate", "delay_drift_rate", "source_drift_rate", "B_start", "B_retention"}

"""Named choices of CMR's parts."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from reinstate.data import RecallData, WordVectors
from reinstate.data.similarity import meaningful_vectors, similarities
from reinstate.errors import ModelError
from reinstate.models.cmr.model import CMR, Features
from reinstate.models.cmr.parameters import (
    CYMR,
    CYMR_NAMES,
    CYMR_OPTIONAL,
    NOT_IN_PAPER,
    SEMANTIC_SUPPORT,
    as_in_paper,
)
from reinstate.models.cmr.state import Choice, Cue, Parts, Stopping
from reinstate.models.parameters import Parameter
from reinstate.models.protocol import Params


class PaperCMR(CMR):
    """CMR as in equations 7 to 16 of Salvatore & Zhang (2025).

    It has no prior support and no drift before recall. Its primacy, stop rule and bounds are those
    of Zhang, Griffiths & Norman (2023).
    """

    NAME: ClassVar[str] = "cmr-paper"

    choice: Choice = "softmax"
    stopping: Stopping = "support-ratio"
    learn_after_drift: bool = False
    retrieve_at_study: bool = False

    if TYPE_CHECKING:
        # Type checkers would otherwise take the fields for the constructor's only arguments.
        def __init__(self, **settings: Any) -> None: ...

    def own_parameters(self) -> tuple[Parameter, ...]:
        usual = super().own_parameters()
        return tuple(as_in_paper(each) for each in usual if each.name not in NOT_IN_PAPER)


class SemanticCMR(CMR):
    """CMR in which similar words support one another (Morton & Polyn 2016).

    Attributes:
        vectors: what `read_vectors` takes. Similarity is their cosine, or 0 if that is negative.
        semantic_cue: an item gains s times its similarity to the "item" just recalled, or to all
            items in proportion as they are active in "context".
    """

    NAME: ClassVar[str] = "cmr-semantic"
    USES_VECTORS: ClassVar[bool] = True

    vectors: WordVectors = None  # type: ignore[assignment]
    semantic_cue: Cue = "item"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings | {"vectors": meaningful_vectors(settings.get("vectors"))})

    def own_parameters(self) -> tuple[Parameter, ...]:
        return (*super().own_parameters(), SEMANTIC_SUPPORT)

    @property
    def parts(self) -> Parts:
        return super().parts._replace(semantic_cue=self.semantic_cue)

    def inputs(self, data: RecallData) -> Any:
        others = self.study_features(data), super().recall_features(data)
        return *others, self.vectors.lookup(data.vocabulary)

    def recall_features(self, data: RecallData) -> Features:
        items = data.first_presentations
        pairs = items[:, :, None] & items[:, None, :] & ~np.eye(items.shape[1], dtype=bool)
        similarity = np.where(pairs, similarities(data, self.vectors).clip(0), 0)
        return super().recall_features(data) | {"similarity": similarity.astype(np.float32)}


class CymrCMR(CMR):
    """The localist CMR of cymr 0.14.3, under its names for the parameters."""

    NAME: ClassVar[str] = "cmr-cymr"
    # cymr's least activation, and its least probability of stopping.
    FLOOR: ClassVar[float] = 1e-6

    choice: Choice = "softmax"

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.source or (self.choice, self.stopping) != ("softmax", "positional"):
            raise ModelError(f"{self.name} has no other choice, stopping or source. Use cmr.")

    def own_parameters(self) -> tuple[Parameter, ...]:
        return (*CYMR, *(each for part, each in CYMR_OPTIONAL.items() if getattr(self, part)))

    def mechanics(self, params: Params) -> Params:
        return {ours: params[theirs] for theirs, ours in CYMR_NAMES.items() if theirs in params} | {
            "item_support": params["Acf"] + params["Dcf"],
            "choice_sensitivity": 2 / params["T"],
        }

    @property
    def parts(self) -> Parts:
        return super().parts._replace(floor=self.FLOOR)

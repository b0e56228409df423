"""The defaults of `RewardTraining`, by its recipe and its pre-training."""

from typing import Any

# Serial pre-training takes the way of retrieving that the paper's authors have in their code.
FIXED_RETRIEVAL = {"temperature": 0.01, "key_gradient": False}
LEARNED_RETRIEVAL = {"temperature": 0.0, "key_gradient": True}

OPTIMISER_AS_IN_PAPER = {
    "pretrain_optimiser": "adam",
    "temperature_speed": 1.0,
    "critic_speed": 1.0,
    "first_entropy": 0.0,
}
PAPER = {
    **OPTIMISER_AS_IN_PAPER,
    "pretrain_lists": 50_000,
    "pretrain_epochs": 10,
    "pretrain_rate": 1e-3,
    "iterations": 50_000,
    "episodes": 4,
    "passes": 2,
    "learning_rate": 2.5e-4,
    "entropy": 0.01,
    "gradient_norm": 0.0,
    "checkpoint_lists": 1000,
    "final_lists": 10_000,
}
FAST = {
    "pretrain_optimiser": "muon",
    "pretrain_lists": 19_200,
    "pretrain_epochs": 1,
    "pretrain_rate": 0.01,
    "iterations": 1500,
    "episodes": 32,
    "passes": 1,
    "learning_rate": 2e-3,
    "temperature_speed": 50.0,
    "critic_speed": 5.0,
    "entropy": 0.0,
    "first_entropy": 0.6,
    "gradient_norm": 1.0,
    "checkpoint_lists": 500,
    "final_lists": 10_000,
}
RECIPES: dict[str, dict[str, Any]] = {"paper": PAPER, "fast": FAST}

# Serial pre-training leaves a policy that reward only has to polish.
AFTER_SERIAL: dict[str, dict[str, Any]] = {
    "paper": {"learning_rate": 5e-5},
    "fast": {
        "pretrain_lists": 40_000,
        "iterations": 300,
        "learning_rate": 5e-5,
        "first_entropy": 0.0,
    },
}
QUICK = {
    "paper": {"pretrain_lists": 10_000, "pretrain_epochs": 1, "iterations": 1000},
    "fast": {"pretrain_lists": 6400, "iterations": 100},
}
QUICK_CHECKPOINTS = {"checkpoint_lists": 250, "final_lists": 1000}


def default_settings(recipe: str, pretrain: str, quick: bool) -> dict[str, Any]:
    """A value for each setting of `RewardTraining` that may be left open."""
    settings = dict(RECIPES[recipe])
    if pretrain == "serial":
        settings |= FIXED_RETRIEVAL | AFTER_SERIAL[recipe]
    else:
        settings |= LEARNED_RETRIEVAL
    if quick:
        settings |= QUICK[recipe] | QUICK_CHECKPOINTS
    return settings

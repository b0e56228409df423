"""Training networks, on people's recalls or by reward."""

from reinstate.training.adaptation import Adaptation
from reinstate.training.reward.optimizer import optimize
from reinstate.training.reward.result import Optimization, load_optimization
from reinstate.training.reward.settings import RewardTraining
from reinstate.training.supervised import Training

__all__ = [
    "Adaptation",
    "Optimization",
    "RewardTraining",
    "Training",
    "load_optimization",
    "optimize",
]

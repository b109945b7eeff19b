"""Working on the codes: Chalmers, Chrisman, Forcada and Ñeco, and Kwasny and Kalman."""

from raam.papers.transformations.data import derivatives, parses, passives, split, translations
from raam.papers.transformations.experiments import EXPERIMENTS, percent_exact

__all__ = [
    "EXPERIMENTS",
    "derivatives",
    "parses",
    "passives",
    "percent_exact",
    "split",
    "translations",
]

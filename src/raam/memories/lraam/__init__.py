"""Sperduti's Labeling RAAM, with the paper's access procedures and results."""

from raam.memories.lraam.assignment import RULES as ASSIGNMENT_RULES
from raam.memories.lraam.hopfield import AccessKey, HopfieldNet, Trajectory, Trials
from raam.memories.lraam.memory import LRAAM
from raam.memories.lraam.nesting import NESTED, nest, nested
from raam.memories.lraam.representation import (
    cycle_eigenvectors,
    field_matrix,
    field_rank,
    weight_correlation,
)
from raam.memories.lraam.search import Found, two_network_search
from raam.memories.lraam.stability import (
    Certificate,
    Cycle,
    certify_cycle,
    certify_fixed_point,
    shortest_cycles,
)

__all__ = [
    "ASSIGNMENT_RULES",
    "LRAAM",
    "NESTED",
    "AccessKey",
    "Certificate",
    "Cycle",
    "Found",
    "HopfieldNet",
    "Trajectory",
    "Trials",
    "certify_cycle",
    "certify_fixed_point",
    "cycle_eigenvectors",
    "field_matrix",
    "field_rank",
    "nest",
    "nested",
    "shortest_cycles",
    "two_network_search",
    "weight_correlation",
]

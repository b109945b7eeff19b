"""Transducers: models that learn from pairs to turn one structure into another."""

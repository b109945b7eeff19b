"""Sperduti (1993)."""

EXPERIMENTS = ()

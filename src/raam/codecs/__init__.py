"""Codecs: structures into vectors and back."""

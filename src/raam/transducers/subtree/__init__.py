"""The default transducer: linear maps between subtree vectors, applied recursively."""

from raam.transducers.subtree.model import SubtreeMapper

__all__ = ["SubtreeMapper"]

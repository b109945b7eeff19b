"""Compiling numerical kernels with Numba, cached on disk and free of the interpreter lock."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def stamp_of(package: Path) -> str:
    """Return a hash of all the package's files that have kernels."""
    sources = [path.read_bytes() for path in sorted(package.rglob("*.py"))]
    kept = [text for text in sources if b"\n@kernel" in text or b"\n@inner_kernel" in text]
    return hashlib.sha256(b"".join(kept)).hexdigest()[:8]


_STAMP = stamp_of(Path(__file__).parents[1])


def _compile(function: F, **options: Any) -> F:
    # Numba files a kernel by its name, and notices changes only in its own file. An upgrade leaves
    # the cache behind, so a caller would go on running the old code of what it calls.
    function.__qualname__ += f"_{_STAMP}"
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return njit(**options)(function)


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic."""
    return _compile(function)


def inner_kernel(function: F) -> F:
    """Compile a hot loop that allocates nothing. Its sums may be reordered, so they vectorise."""
    return _compile(function, _nrt=False, fastmath={"reassoc", "contract", "nnan", "nsz"})


@kernel
def mix(x: np.uint64) -> np.uint64:
    """Hash 64 bits by one step of SplitMix64 (Steele, Lea and Flood 2014)."""
    x += np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))

"""Compiling numerical kernels with Numba, cached on disk and free of the interpreter lock."""

from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile with exact IEEE arithmetic."""
    return njit(cache=True, nogil=True, error_model="numpy")(function)


def inner_kernel(function: F) -> F:
    """Compile a hot loop that allocates nothing. Its sums may be reordered, so they vectorise."""
    options = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": False}
    return njit(fastmath={"reassoc", "contract", "nnan", "nsz"}, **options)(function)

"""Checks of the arguments that a memory's methods take."""

from numbers import Integral
from typing import Any

from raam.errors import InputError


def position(value: Any, count: int, thing: str) -> int:
    """Return `value` if it numbers one of `count` things."""
    if not isinstance(value, Integral) or not 0 <= int(value) < count:
        raise InputError(f"there is no {thing} number {value!r} among {count:,}, counting from 0")
    return int(value)


def require_text(value: Any, name: str) -> None:
    """Refuse anything but a string."""
    if not isinstance(value, str):
        raise InputError(f"{name} must be text, not {type(value).__name__}")

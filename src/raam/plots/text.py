"""Users' text made fit to show: every character visible, measured, and clipped."""

import functools
import unicodedata
from collections.abc import Iterable
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font

BASE_FAMILY = "DejaVu Sans"  # comes with matplotlib
CSS_FAMILIES = f"'{BASE_FAMILY}',Verdana,sans-serif"  # Verdana's letters are about as wide
_JOINERS = "\u200c\u200d"  # invisible, but part of Persian and Indic spelling


@functools.cache
def base_font() -> FT2Font:
    """Return the font by which all text is measured."""
    return FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")))


def visible(text: str, limit: int) -> str:
    """Return one printable line of at most `limit` columns; "…" marks a cut.

    Control characters become escapes, and a space at either end becomes "␣".
    """
    shown: list[str] = []
    columns = 0
    for position, character in enumerate(text):
        columns_here = 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if character == " " and position in (0, len(text) - 1):
            character = "␣"
        elif not character.isprintable() and character not in _JOINERS:
            character = repr(character)[1:-1]
            columns_here = len(character)
        columns += columns_here
        if columns > limit:
            return "".join(shown[:-1]) + "…"
        shown.append(character)
    return "".join(shown)


@functools.lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    font = base_font()
    if font.get_char_index(ord(character)):
        font.set_size(100, 72)
        return font.load_char(ord(character)).linearHoriAdvance / 65536 / 100
    if unicodedata.combining(character):
        return 0.0
    return 1.3 if unicodedata.category(character) == "So" else 1.0  # emoji are wider than a square


def width(text: str, size: float) -> float:
    """Return the width in pixels of one line at this font size."""
    return size * sum(map(_advance, text))


def wrap(parts: Iterable[str], size: float, room: float, separator: str = "  ") -> list[str]:
    """Join the parts into lines of about `room` pixels, never splitting one."""
    lines: list[str] = []
    for part in parts:
        if lines and width(lines[-1] + separator + part, size) <= room:
            lines[-1] += separator + part
        else:
            lines.append(part)
    return lines

"""Installed fonts for the characters that the base font lacks. Only PNG needs them."""

import re
import unicodedata
from pathlib import Path

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from raam.errors import MissingExtraError
from raam.plots.text import BASE_FAMILY, base_font


def families_for(text: str) -> list[str]:
    """Return font families that together have every character, or say what to install."""
    families, missing = [BASE_FAMILY], _lacking(base_font(), set(text))
    # matplotlib's own list is cached on disk, and misses a font that was installed since.
    for path in sorted(font_manager.findSystemFonts() if missing else [], key=_preference):
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        # Last Resort has a box for every character, and colour fonts may have no outlines.
        unusable = re.search("last ?resort|color", font.family_name, re.IGNORECASE)
        if unusable or not font.scalable or (rest := _lacking(font, missing)) == missing:
            continue
        if all(entry.fname != path for entry in font_manager.fontManager.ttflist):
            font_manager.fontManager.addfont(path)
        families.append(font.family_name)
        if not (missing := rest):
            break
    if missing:
        character = min(missing)
        raise MissingExtraError(
            f"no installed font has {character!r} (U+{ord(character):04X}): install one, such as "
            f"Debian's {_package(character)}, or write SVG, which uses the viewer's fonts"
        )
    return families


def _lacking(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}


def _preference(path: str) -> tuple[bool, bool, str]:
    name = Path(path).name.lower()
    styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin", "black"))
    return styled, "serif" in name, name


def _package(character: str) -> str:
    if unicodedata.category(character) == "So":
        return "fonts-symbola"
    wide = unicodedata.east_asian_width(character) in "WFH"
    return "fonts-noto-cjk" if wide else "fonts-noto-core"

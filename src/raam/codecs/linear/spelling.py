"""Spelling a label that has no token of its own, as a run of pieces of its UTF-8 bytes."""

from collections import Counter
from collections.abc import Iterable, Sequence

BYTES = [bytes([value]) for value in range(256)]
_LONGEST_PIECE, _SAMPLE_BYTES = 12, 200_000


def to_bytes(label: str) -> bytes:
    return label.encode("utf-8", "surrogatepass")


def from_bytes(text: bytes) -> str:
    """Invert `to_bytes`; bytes that it never writes are replaced, so that a guess is complete."""
    try:
        return text.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        return text.decode("utf-8", "replace")


class Speller:
    """Splits text by longest match. `pieces` includes every single byte."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        prefixes = {piece[:end]: -1 for piece in pieces for end in range(1, len(piece))}
        self._numbers = prefixes | {piece: number for number, piece in enumerate(pieces)}

    def split(self, text: bytes) -> list[int]:
        """Return the positions in `pieces` of the pieces that make up `text`."""
        numbers, start = [], 0
        while start < len(text):
            for end in range(start + 1, len(text) + 1):
                number = self._numbers.get(text[start:end])
                if number is None:
                    break
                if number >= 0:
                    longest, stop = number, end
            numbers.append(longest)
            start = stop
        return numbers


def learn_pieces(labels: Iterable[str], most: int) -> list[bytes]:
    """Return the single bytes, then up to `most` longer pieces that several labels share."""
    texts = [to_bytes(label)[:2000] for label in labels]
    texts = texts[:: 1 + sum(map(len, texts)) // _SAMPLE_BYTES]
    shared: Counter[bytes] = Counter()
    for text in texts:
        sizes = range(2, min(_LONGEST_PIECE, len(text)) + 1)
        shared.update({text[i : i + n] for n in sizes for i in range(len(text) - n + 1)})
    # Sorted, because a set's order changes from run to run.
    candidates = sorted(piece for piece, count in shared.items() if count > 2)
    pairs = [piece for piece in candidates if len(piece) == 2]
    speller = Speller(candidates + BYTES)
    uses = Counter(number for text in texts for number in speller.split(text))
    used = [candidates[n] for n, count in uses.items() if n < len(candidates) and count > 1]
    return BYTES + sorted(sorted({*used, *pairs}), key=lambda piece: -shared[piece])[:most]

"""Label vectors from a text file as GloVe, word2vec and fastText write it."""

from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import numpy as np

from raam.errors import FormatError
from raam.formats.compression import compression_of

_COMMON_WORDS = 100_000  # these files list the most frequent words first


class WordVectors:
    """Gives each word its own vector, or that of its lower case. An unknown word gets NaN."""

    def __init__(self, words: Sequence[str], table: np.ndarray) -> None:
        self.words, self.table, self.width = list(words), table, table.shape[1]
        self._rows = {word: row for row, word in enumerate(words)}

    @staticmethod
    def read(path: Path, wanted: Container[str]) -> "WordVectors":
        """Keep the first 100,000 words of a file, and any later ones that are `wanted`."""
        kept: dict[str, np.ndarray] = {}
        width = 0
        for number, line in _lines(path):
            fields = line.split(maxsplit=2)
            if not width and len(fields) == 2 and all(map(bytes.isdigit, fields)):
                width = int(fields[1])  # word2vec's counts of words and units
                continue
            width = width or len(line.split()) - 1
            if len(kept) >= _COMMON_WORDS and fields[0].decode(errors="replace") not in wanted:
                continue
            try:
                word, *numbers = line.rsplit(maxsplit=width)  # a few of GloVe's words hold spaces
                vector = np.array(numbers, np.float32)
                if not width or len(vector) != width or not np.abs(vector).max() < 6e4:
                    raise ValueError
                kept.setdefault(word.decode(), vector.astype(np.float16))
            except ValueError:
                reason = f"expected a word and {width or 'some'} numbers, as UTF-8 text"
                reason += "; save binary vectors as text" * (".bin" in path.suffixes)
                raise FormatError(reason, number, str(path)) from None
        if not kept:
            raise FormatError("holds no word vectors", source=str(path))
        return WordVectors(list(kept), np.stack(list(kept.values())))

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Return for each text a float16 array of shape (words, width)."""
        found = []
        for text in texts:
            rows = np.array([self._rows.get(w, self._rows.get(w.lower(), -1)) for w in text])
            found.append(np.where(rows[:, None] < 0, np.float16("nan"), self.table[rows]))
        return found


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    compression = compression_of(path)
    with compression.open(path) if compression else path.open("rb") as stream:
        for number, line in enumerate(stream, 1):
            if text := line.removeprefix(b"\xef\xbb\xbf").strip():
                yield number, text

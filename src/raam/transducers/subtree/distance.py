"""How far an output is from its target, given that rules can still drop nodes from it."""

from collections.abc import Iterable
from operator import itemgetter

from raam.transducers.subtree.table import SubtreeTable

_DROP, _INEXACT = 0.3, 0.5  # in missing nodes: the cost of a node to drop, and of any difference
_CHANGE, _COST = 0.45, itemgetter(0)
_WIDEST = 400  # pairs of children that are compared when their numbers differ
_TALLEST = 100  # taller outputs are only equal or not, which bounds the recursion

Fate = str | int | tuple[tuple[int, int], ...]


class Distance:
    """Counts the target's nodes that the output lacks, and a little for each node in the way.

    So an output that holds its target with more around it is near, and a rule that deletes
    something needed takes it further away. If `loose`, a node may also be renamed, and a child may
    be deleted or give way to its own children.
    """

    def __init__(self, table: SubtreeTable, loose: bool = False) -> None:
        self._table, self.loose = table, loose
        self._gaps: dict[tuple[int, int], float] = {}

    def __call__(self, made: int, wanted: int) -> float:
        return 0 if made == wanted else _INEXACT + self._gap(made, wanted)

    def _gap(self, made: int, wanted: int) -> float:
        if made == wanted:
            return 0
        if (known := self._gaps.get((made, wanted))) is None:
            known = self._gaps[made, wanted] = self.alignment(made, wanted)[0]
        return known

    def alignment(self, made: int, wanted: int) -> tuple[float, Fate]:
        """Return the cost, and the root's fate: "kept", "renamed", "replaced", the field that
        stays in its place, or the fields that stay under it, each with its part of the target."""
        table, sizes = self._table, self._table.sizes
        best: tuple[float, Fate] = sizes[wanted], "replaced"
        if table.heights[made] > _TALLEST:
            return best
        children, theirs = table.children[made], table.children[wanted]
        is_same = table.labels[made] == table.labels[wanted]
        if len(children) == len(theirs) and (is_same or self.loose):
            cost = (not is_same) + sum(map(self._gap, children, theirs))
            if is_same or cost < best[0]:
                best = cost, "kept" if is_same else "renamed"
        # With as many children on both sides, one may have gone and another have been spread out.
        if self.loose and is_same and best[0] >= 1 and len(children) * len(theirs) <= _WIDEST:
            best = min(best, self._lined_up(children, theirs), key=_COST)
        for field, child in enumerate(children):
            least = _DROP + max(0, sizes[wanted] - sizes[child])
            if least < best[0] and (cost := _DROP + self._gap(child, wanted)) < best[0]:
                best = cost, field
            # An operator that loses an operand may become another, as `0 - a` becomes `-a`.
            if len(theirs) == 1 < len(children) and best[0] > _CHANGE:
                best = min(best, (_CHANGE + self._gap(child, theirs[0]), "replaced"), key=_COST)
        return best

    def matches(self, made: int, wanted: int) -> Iterable[tuple[int, int]]:
        """Return the fields whose children line up with parts of the target, with those parts."""
        fate = self.alignment(made, wanted)[1]
        if isinstance(fate, str):
            return () if fate == "replaced" else enumerate(self._table.children[wanted])
        return [(fate, wanted)] if isinstance(fate, int) else fate

    def _lined_up(self, children: tuple[int, ...], theirs: tuple[int, ...]) -> tuple[float, Fate]:
        """Return the edit distance of two rows of children, and the pairs that it matches."""
        table = self._table
        row: list[tuple[float, tuple[tuple[int, int], ...]]] = [(0, ())]
        for part in theirs:
            row.append((row[-1][0] + table.sizes[part], ()))
        for field, child in enumerate(children):
            above, inside = row, table.children[child]
            row = [(above[0][0] + _DROP, ())]
            for end, part in enumerate(theirs, 1):
                cost, matched = above[end - 1]
                options = [
                    (cost + self._gap(child, part), (*matched, (field, part))),
                    (above[end][0] + _DROP, above[end][1]),
                    (row[-1][0] + table.sizes[part], row[-1][1]),
                ]
                if 1 < len(inside) <= end:
                    cost, matched = above[start := end - len(inside)]
                    cost += _DROP + sum(map(self._gap, inside, theirs[start:end]))
                    options.append((cost, matched))
                row.append(min(options, key=_COST))
        return row[-1]

"""A graph's skeleton as a scene.

Positions are worked out as (across, along): across a level, and from one level to the next.
"""

from collections import Counter, defaultdict
from itertools import pairwise

from raam.graph import Graph
from raam.plots.boxes import stretched
from raam.plots.differences import NO_MARKS, Marks
from raam.plots.scene import (
    ACCENT,
    LINE,
    MARK,
    Curve,
    Point,
    Scene,
    arrowhead,
    caption,
    stack,
    straight,
)
from raam.plots.skeleton import Route, Skeleton, build_skeleton
from raam.plots.tidy import tidy_positions

PAGE_WIDTH = 1100
_TURN = 14  # room for an edge that turns back within a level


def graph_scene(graph: Graph, marks: Marks = NO_MARKS, sideways: bool | None = None) -> Scene:
    """Return the graph drawn top down or left to right; by default, whichever suits a page."""
    if not len(graph):
        return caption("(no nodes)")
    skeleton = build_skeleton(graph, marks)
    arrows = graph.directed and not graph.is_tree
    if sideways is None:
        sideways = _better_sideways(skeleton, arrows)
    scene = _Layout(skeleton, arrows, sideways).scene()
    if skeleton.lists_edges:
        return stack(caption("Edges that have no line are listed in their source's box."), scene)
    return scene


def prefers_sideways(graph: Graph) -> bool:
    """Whether `graph_scene` would by default draw it left to right."""
    return bool(len(graph)) and _better_sideways(build_skeleton(graph, NO_MARKS), False)


def _better_sideways(skeleton: Skeleton, arrows: bool) -> bool:
    # A page scrolls down, but shrinks whatever is too wide.
    upright = _Layout(skeleton, arrows, False).size[0]
    return upright > PAGE_WIDTH and upright > 1.2 * _Layout(skeleton, arrows, True).size[0]


class _Layout:
    def __init__(self, skeleton: Skeleton, arrows: bool, sideways: bool) -> None:
        self.skeleton, self.arrows, self.sideways = skeleton, arrows, sideways
        sizes = [self._turned((box.width, box.height)) for box in skeleton.boxes]
        self.breadths, self.lengths = [s[0] for s in sizes], [s[1] for s in sizes]
        levels = skeleton.levels
        paths = [route.slots for route in skeleton.routes]
        self.turns = {path[1] for path in paths if levels[path[0]] == levels[path[-1]]}
        for slot in self.turns:
            self.breadths[slot] = max(self.breadths[slot], _TURN + 4)
            self.lengths[slot] = max(self.lengths[slot], _TURN)
        # Where all lines form a tree they can share a port; otherwise each needs its own.
        self.pitch = 0 if all(route.in_tree for route in skeleton.routes) else 10
        sides = Counter(
            side for p in paths for side in [(p[0], levels[p[1]]), (p[-1], levels[p[-2]])]
        )
        for (slot, _), count in sides.items():
            self.breadths[slot] = max(self.breadths[slot], min(0.8 * self.pitch * count, 160))
        centres = tidy_positions(skeleton.children, self.breadths, 5 if sideways else 8)
        left = min(c - b / 2 for c, b in zip(centres, self.breadths, strict=True))
        self.centres = [centre - left for centre in centres]
        self.bands = self._bands()
        across = max(c + b / 2 for c, b in zip(self.centres, self.breadths, strict=True))
        self.size = self._turned((across, self.bands[-1][1]))

    def _turned(self, point: Point) -> Point:
        return (point[1], point[0]) if self.sideways else point

    def _bands(self) -> list[Point]:
        """Return where each level starts and ends. Gaps grow with the distance that edges span."""
        levels = self.skeleton.levels
        thickness, gaps = [0.0] * (max(levels) + 1), [0.0] * (max(levels) + 1)
        for level, length in zip(levels[1:], self.lengths[1:], strict=True):
            thickness[level] = max(thickness[level], length)
        for route in self.skeleton.routes:
            for a, b in pairwise(route.slots):
                level = min(levels[a], levels[b])
                span = abs(self.centres[a] - self.centres[b])
                if level % 2 == 0 or not route.in_tree:
                    gap = min((20 if self.arrows else 14) + span / (5 if self.pitch else 14), 110)
                else:
                    gap = 12 if self.arrows else 7 if thickness[level] else 0
                gaps[level] = max(gaps[level], gap)
        bands, start = [], 0.0
        for length, gap in zip(thickness, gaps, strict=True):
            bands.append((start, start + length))
            start += length + gap
        return bands

    def _extent(self, slot: int) -> Point:
        """Return where a slot starts and ends along the levels; edge labels are centred."""
        level = self.skeleton.levels[slot]
        start, end = self.bands[level]
        if level % 2 and slot not in self.turns:
            start += (end - start - self.lengths[slot]) / 2
        return start, start + self.lengths[slot]

    def _ports(self) -> dict[tuple[int, int, int], float]:
        """Return where each (route, step, slot) meets the slot, spread so as not to cross."""
        levels = self.skeleton.levels
        sides = defaultdict(list)
        for number, route in enumerate(self.skeleton.routes):
            for step, ends in enumerate(pairwise(route.slots)):
                for slot, other in ends, ends[::-1]:
                    sides[slot, levels[other]].append((self.centres[other], number, step))
        ports = {}
        for (slot, _), users in sides.items():
            pitch = min(self.pitch, (self.breadths[slot] - 6) / max(len(users) - 1, 1))
            for place, (_, number, step) in enumerate(sorted(users)):
                offset = (place - (len(users) - 1) / 2) * pitch
                ports[number, step, slot] = self.centres[slot] + offset
        return ports

    def _curves(self, route: Route, ports: list[Point]) -> list[Curve]:
        """Return a route's line and arrowhead, from the two ports of each of its steps."""
        levels = self.skeleton.levels
        points: list[Point] = []
        for (a, b), (leave, arrive) in zip(pairwise(route.slots), ports, strict=True):
            down = levels[b] > levels[a]
            sign = 1 if down else -1
            start, end = self.bands[levels[a]][down], self.bands[levels[b]][not down]
            if self.arrows and b == route.slots[-1]:
                end -= 7 * sign  # the arrowhead needs a straight approach
            if not points:
                points.append((leave, self._extent(a)[down]))
            if a in self.turns:
                bend = self._extent(a)[0] + _TURN
                points += [(points[-1][0], bend), (leave, bend), (leave, start)]
            elif points[-1] != (leave, start):
                points += straight(points[-1], (leave, start))
            if start != end:
                pull = (end - start) * (0.5 if self.arrows else 0.3)
                points += [(leave, start + pull), (arrive, end - pull), (arrive, end)]
        tip = arrive, self._extent(route.slots[-1])[not down]
        points += straight(points[-1], tip) if points[-1] != tip else []
        colour = MARK if route.marked else LINE if route.in_tree else ACCENT
        thickness = 2 if route.marked or route.parallel else 1
        curves = [Curve(0, 0, tuple(map(self._turned, points)), colour, thickness)]
        if self.arrows:
            curves.append(arrowhead(self._turned(tip), self._turned((0, sign)), colour))
        return curves

    def scene(self) -> Scene:
        scene, ports = Scene(*self.size), self._ports()
        for number, route in enumerate(self.skeleton.routes):
            steps = enumerate(pairwise(route.slots))
            ends = [(ports[number, step, a], ports[number, step, b]) for step, (a, b) in steps]
            scene.shapes += self._curves(route, ends)
        for slot, box in enumerate(self.skeleton.boxes):
            if box.shapes:
                size = self._turned((self.breadths[slot], self.lengths[slot]))
                corner = self.centres[slot] - self.breadths[slot] / 2, self._extent(slot)[0]
                scene.place(stretched(box, *size), *self._turned(corner))
        return scene

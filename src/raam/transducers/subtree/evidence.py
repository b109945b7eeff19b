"""What the outputs of bottom-up rules, set beside the targets, say about single nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from raam.transducers.subtree.distance import Distance
from raam.transducers.subtree.rules import (
    Ref,
    Template,
    spread_paths,
)
from raam.transducers.subtree.table import SubtreeTable
from raam.transducers.subtree.trials import Trials

MOVED_DEPTH = 3  # from how far below a rule may take a part


def evidence(
    trials: Trials, distance: Distance
) -> tuple[Counter[tuple[int, int]], dict[str, dict[int, int]]]:
    """Line outputs up with their targets, and return what that says about single nodes.

    These are the mistakes, each a node with its children rewritten and what the target has in
    its place, and by label the nodes that seem to come out right, with their results.
    """
    table, mistakes = trials.table, Counter[tuple[int, int]]()
    settled = defaultdict[str, dict[int, int]](dict)
    pending = [(source, each) for source, wanted in trials.targets.items() for each in wanted]
    met = set()
    for case in pending:
        node, wanted = case
        seen, rule, made, later = trials.states[node]
        is_open = later[-1:] == ((made, None),)  # a new rule could take over from there
        mistakes[made if is_open else seen, wanted] += made != wanted
        if is_open and made == wanted:
            settled[table.labels[made]][made] = made
        if case in met:
            continue
        met.add(case)
        if made == wanted or (not rule and distance.alignment(seen, wanted)[1] == "kept"):
            settled[table.labels[node]][seen] = made
        if rule and distance.loose and spread_paths(rule.template):
            # The template does not say where a child went, but its result does.
            origins = {trials.states[n].made: n for _, n in table.near(node, MOVED_DEPTH)[:0:-1]}
            parts = distance.matches(made, wanted)
            below = ((origins.get(table.children[made][field]), part) for field, part in parts)
            pending += [(origin, part) for origin, part in below if origin]
        elif rule:
            pending += _moved(table, rule.template, node, wanted)
        if made != wanted or not rule:
            parts = distance.matches(seen, wanted)
            pending += [(table.children[node][field], part) for field, part in parts]
    return +mistakes, settled


def _moved(
    table: SubtreeTable, template: Template, node: int, wanted: int
) -> Iterator[tuple[int, int]]:
    """Yield the children that a template moves, each with the part of the target there."""
    if isinstance(template, Ref):
        if len(template.path) == 1 and not template.bare:
            yield from ((child, wanted) for child in table.children[node][template.path[0] :][:1])
    elif len(template.children) == len(table.children[wanted]):
        for part, below in zip(template.children, table.children[wanted], strict=True):
            if isinstance(part, Template):
                yield from _moved(table, part, node, below)

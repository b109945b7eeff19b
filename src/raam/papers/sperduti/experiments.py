"""Sperduti's experiments, by the published rule and by ours. Failed starts are counted."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from statistics import fmean, median

import numpy as np
import torch

from raam.errors import DecodeError
from raam.memories import lraam
from raam.memories.lraam import LRAAM, Trials
from raam.papers.rows import Figures, rows_of
from raam.papers.runner import Experiment, Result
from raam.papers.sperduti import data, nets, pictures

_RULES = ("published rule", "our rule")
_COMPARISON_EPOCHS = 3000
_KICK, _ROUNDS = 0.02, 200

# Several experiments study the same nets.
_starts = lru_cache(64)(nets.published_starts)
_ours = lru_cache(64)(nets.our_net)


def _net(rule: str, name: str, seed: int) -> LRAAM | None:
    """Return our net, or the first published start that learned; None if there is no exact one."""
    if rule == "published rule":
        return next(filter(None, _starts(name, seed)), None)
    memory = _ours(name, seed)
    try:
        return memory if memory.recall() == [nets.STRUCTURES[name][0]] else None
    except DecodeError:
        return None


def _percent(flags: Iterable[object]) -> float | None:
    counted = [bool(flag) for flag in flags]
    return round(100 * fmean(counted), 1) if counted else None


def _ease(name: str, starts: Sequence[LRAAM | None]) -> Figures:
    epochs = [len(memory.history) for memory in starts if memory]
    return {
        f"{name}: starts that learn, %": _percent(starts),
        f"{name}: their median epochs": round(median(epochs)) if epochs else None,
    }


def _learning(seeds: Sequence[int]) -> Result:
    def measure(seed: int) -> Figures:
        figures: Figures = {}
        for name in nets.STRUCTURES:
            figures |= _ease(f"{name}, published rule", _starts(name, seed))
            figures[f"{name}, our rule: recalled exactly"] = bool(_net("our rule", name, seed))
            figures[f"{name}, our rule: epochs"] = len(_ours(name, seed).history)
        return figures

    published = {f"{n}, published rule: their median epochs": e for n, e in data.EPOCHS.items()}
    histories = {
        f"{name}, {rule}": memory.history
        for name in data.EPOCHS
        for rule in _RULES
        if (memory := _net(rule, name, seeds[0]))
    }
    picture = partial(pictures.draw_training, histories=histories)
    return Result(rows_of(map(measure, seeds), published), {"training": picture})


def _summary(trials: Trials) -> tuple[float, float, float]:
    iterations = float(trials.iterations.mean())
    return 100 * trials.share("success"), 100 * trials.share("error"), iterations


def _means(rule: str, table: pictures.Table) -> Figures:
    figures: Figures = {}
    for part in data.TABLE_1:
        means = np.mean([*table[part].values()], axis=0).tolist() if part in table else None
        values = means and [means[0], max(0, 100 - means[0] - means[1]), *means[1:]]
        for n, name in enumerate(("success, %", "wrong, %", "error, %", "iterations")):
            figures[f"{part}, {rule}: {name}"] = round(values[n], 2) if values else None
    return figures


def _access(seeds: Sequence[int]) -> Result:
    @lru_cache(None)
    def table(rule: str, seed: int) -> pictures.Table:
        runs = nets.table_1(_net(rule, "tree", seed), _net(rule, "graph", seed), seed)
        return {part: {key: _summary(t) for key, t in keys.items()} for part, keys in runs.items()}

    def measure(seed: int) -> Figures:
        return {k: v for rule in _RULES for k, v in _means(rule, table(rule, seed)).items()}

    published = {k: v for rule in _RULES for k, v in _means(rule, data.TABLE_1).items()}
    tables = {"paper": data.TABLE_1} | {rule: table(rule, seeds[0]) for rule in _RULES}
    picture = partial(pictures.draw_table_1, tables=tables)
    return Result(rows_of(map(measure, seeds), published), {"table-1": picture})


def _void(seeds: Sequence[int]) -> Result:
    def measure(seed: int) -> Figures:
        figures: Figures = {}
        for void in "dont_care", "plus", "minus", "zero":
            starts = nets.published_starts("tree", seed, void=void, max_epochs=_COMPARISON_EPOCHS)
            figures |= _ease(f"void={void}", starts)
            learned = [memory for memory in starts if memory]
            if void == "dont_care":
                spreads = [_void_spread(memory) for memory in learned]
                name = "void=dont_care: standard deviation among void fields"
                figures[name] = round(fmean(spreads), 2) if spreads else None
            else:
                name = f"void={void}: nets where it passes for a real pointer, %"
                level = {"plus": 1, "minus": -1, "zero": 0}[void]
                pattern = np.full((1, nets.STRUCTURES["tree"][1]), level, np.float32)
                figures[name] = _percent(m.store.identify(pattern)[0] >= 0 for m in learned)
        return figures

    return Result(rows_of(map(measure, seeds)))


def _void_spread(memory: LRAAM) -> float:
    store = memory.store
    fields = store.decode(store.pointers).outputs[:, store.layout.pointer]
    return float(fields[store.targets() < 0].std(axis=0).mean())


def _assignment(seeds: Sequence[int]) -> Result:
    def measure(seed: int) -> Figures:
        figures: Figures = {}
        single = {rule: [rule] for rule in lraam.ASSIGNMENT_RULES}
        for name, rules in {"fields in order": [], **single, "all three": [*single]}.items():
            options = {"assignment": rules, "max_epochs": _COMPARISON_EPOCHS}
            figures |= _ease(name, nets.published_starts("graph", seed, **options))
        return figures

    return Result(rows_of(map(measure, seeds)))


def _representation(seeds: Sequence[int]) -> Result:
    def measure(seed: int) -> Figures:
        figures: Figures = {}
        linear = LRAAM(5, rule="published", outputs="linear", tolerance=0.01, seed=seed)
        if linear.fit(data.RING, strict=False).history[-1]["exact"]:
            (cycle,), rank = lraam.cycle_eigenvectors(linear), lraam.field_rank(linear, 1)
            figures["a cycle's pointers are eigenvectors of W^3"] = cycle.residual < 1e-6
            figures["rank of W with no confluence, of 5"] = lraam.field_rank(linear, 0).rank
            figures["rank of W with confluent pointers"] = rank.rank
            figures["the bound on that rank"] = rank.bound
        for name in data.EPOCHS:
            if found := [lraam.weight_correlation(m) for m in _starts(name, seed) if m]:
                of = f"{name}: encoder-decoder correlation"
                figures[f"{of}, label"] = round(fmean(each.label for each in found), 2)
                figures[f"{of}, fields"] = round(fmean(fmean(each.fields) for each in found), 2)
        return figures

    return Result(
        rows_of(map(measure, seeds), {"a cycle's pointers are eigenvectors of W^3": True})
    )


def _recovers(step: Callable[[torch.Tensor], torch.Tensor], point: np.ndarray, seed: int) -> bool:
    """Whether 20 perturbed copies of `point` all come back to it."""
    kicks = np.random.default_rng(seed).uniform(-_KICK, _KICK, (20, len(point)))
    states = torch.tensor(point + kicks, dtype=torch.float32)
    for _ in range(_ROUNDS):
        states = step(states)
    return bool(np.abs(states.numpy() - point).max() < _KICK / 10)


def _round(memory: LRAAM, fields: Sequence[int], pointers: torch.Tensor) -> torch.Tensor:
    for field in fields:
        pointers = memory.net.decode(pointers)[:, memory.store.layout.pointer[field]]
    return pointers


def _pass(memory: LRAAM, states: torch.Tensor) -> torch.Tensor:
    return memory.net.decode(memory.net.encode(states))


def _stability(seeds: Sequence[int]) -> Result:
    def measure(seed: int) -> Figures:
        figures: Figures = {}
        for rule in _RULES:
            tests: dict[str, list[tuple[bool, bool]]] = {"cycles": [], "fixed points": []}
            if memory := _net(rule, "graph", seed):
                for pointer, fields in lraam.shortest_cycles(memory):
                    test = lraam.certify_cycle(memory, pointer, fields)
                    step = partial(_round, memory, fields[test.start :] + fields[: test.start])
                    tests["cycles"].append((test.certified, _recovers(step, test.point, seed)))
                for pointer in memory.pointers():
                    test = lraam.certify_fixed_point(memory, pointer)
                    recovers = _recovers(partial(_pass, memory), test.point, seed)
                    tests["fixed points"].append((test.certified, recovers))
            for kind, pairs in tests.items():
                figures[f"{rule}: {kind} certified, %"] = _percent(c for c, _ in pairs)
                figures[f"{rule}: {kind} that recover from a kick, %"] = _percent(
                    recovers for _, recovers in pairs
                )
                figures[f"{rule}: certified {kind} that do not"] = (
                    sum(certified > recovers for certified, recovers in pairs) if pairs else None
                )
        return figures

    return Result(rows_of(map(measure, seeds)))


def _search(seeds: Sequence[int]) -> Result:
    tree = data.TREE
    places = {
        "root and its children": tree.labels[:3],
        "leaves": [label for node, label in enumerate(tree.labels) if not tree.children(node)],
    }

    def measure(seed: int) -> Figures:
        figures: Figures = {}
        for rule in _RULES:
            memory = _net(rule, "tree", seed)
            found = {
                label: lraam.two_network_search(memory, label, seed=seed)
                for label in tree.labels
                if memory
            }
            figures[f"{rule}: labels found, %"] = _percent(found.values())
            for place, labels in places.items():
                winners = [each.winner for label in labels if (each := found.get(label))]
                name = f"{rule}: relaxation wins, {place}, %"
                figures[name] = _percent(winner == "relaxation" for winner in winners)
        return figures

    return Result(rows_of(map(measure, seeds)))


_STAND_INS = "The tree and the graph are stand-ins for those of Figure 3. "
_BATCH = f"Each seed trains {nets.STARTS} starts by the published rule, for up to "
_FIRST = "The published rule's net is the first start that learned."
EXPERIMENTS = (
    Experiment(
        "sperduti-learning",
        "A tree in 18-6-18, a cyclic graph in 16-3-16, and Figure 2",
        _learning,
        f"{_STAND_INS}{_BATCH}{nets.MAX_EPOCHS:,} epochs. The paper gives one run of each.",
    ),
    Experiment(
        "sperduti-access",
        "Table 1: access by content, 100 single trials a key",
        _access,
        _STAND_INS + _FIRST,
    ),
    Experiment(
        "sperduti-void",
        "Void fields: don't care against three fixed patterns",
        _void,
        f"On the stand-in tree. {_BATCH}{_COMPARISON_EPOCHS:,} epochs.",
    ),
    Experiment(
        "sperduti-assignment",
        "Edges assigned to fields by the paper's three rules",
        _assignment,
        f"On the stand-in graph. {_BATCH}{_COMPARISON_EPOCHS:,} epochs. Moved edges need two more "
        "label units, for their order, which may help too.",
    ),
    Experiment(
        "sperduti-representation",
        "Eigenvectors, rank, and encoder-decoder correlation",
        _representation,
        _STAND_INS + "The results on linear outputs use a five-node graph of ours.",
    ),
    Experiment(
        "sperduti-stability",
        "Theorem 1 against perturbed runs",
        _stability,
        f"On the stand-in graph. {_FIRST}",
    ),
    Experiment(
        "sperduti-search",
        "The two-network search for a label",
        _search,
        f"On the stand-in tree. {_FIRST}",
    ),
)

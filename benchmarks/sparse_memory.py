"""Measure `SparseLRAAM` beside torchhd's HRRs at equal bytes and a plain dictionary.

    python benchmarks/sparse_memory.py --data FOLDER [--plots docs/pictures] [--edges 1000000]

FOLDER holds graphs/wn18rr and graphs/umls, each with train.txt, valid.txt and test.txt. Times
are CPU times, and everything runs on one thread.
"""

import argparse
import copy
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from figures import show
from sparse_peers import Dictionary, Holographic, brute_force, random_keys

import raam
from raam.memories.sparse.lists import NUMBER_BITS, OUTGOING
from raam.memories.sparse.matrix import Entries

SAMPLE = 10_000
DAMAGE = 0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8
ROWS_PER_ENTRY = 4, 3, 2, 1.5, 1.2, 1, 0.85, 0.7, 0.55, 0.4


def timed(work, *arguments):
    start = time.process_time()
    result = work(*arguments)
    return result, time.process_time() - start


def read_triples(folder):
    parts = [(folder / f"{part}.txt").read_text("utf-8") for part in ("train", "valid", "test")]
    return raam.loads("\n".join(parts), "triples")[0]


def entries_of(memory):
    addresses = np.concatenate(memory._matrix.roster)
    return Entries(addresses, memory._matrix.values(addresses))


def sample_of(entries):
    rows = np.random.default_rng(0).permutation(len(entries.addresses))[:SAMPLE]
    return Entries(entries.addresses[rows], entries.values[rows])


def outcomes(memory, hrr, entries, sample):
    """Return the shares of entries that are right and that are wrong unreported, for each."""
    values, sound = memory._matrix.read(entries.addresses)
    right = (values == entries.values).all(axis=1)
    hrr_right = (hrr.read(sample.addresses) == sample.values).all(axis=1).mean()
    return (sound & right).mean(), (sound & ~right).mean(), hrr_right, 1 - hrr_right


def store_random_graph(edges):
    """Run in a process of its own, so that the peak memory is this graph's."""
    raam.SparseLRAAM().fit(raam.Graph(["compile first"]))
    rng = np.random.default_rng(0)
    triples = rng.integers([edges // 4, 20, edges // 4], size=(edges, 3)).tolist()
    text = "".join(f"n{source}\tr{edge}\tn{target}\n" for source, edge, target in triples)
    del triples
    (graph,), reading = timed(raam.loads, text, "triples")
    memory, fitting = timed(raam.SparseLRAAM().fit, graph)
    with tempfile.TemporaryDirectory() as folder:
        _, saving = timed(memory.save, Path(folder) / "memory.raam")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1 if sys.platform == "darwin" else 1024
    _, listing = timed(Dictionary, graph)
    return fitting, listing, reading + fitting + saving, peak


def measure_scale(edges):
    runs = []
    for size in edges // 10, edges:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            *seconds, whole, peak = pool.submit(store_random_graph, size).result()
        show(f"{size:,} random edges: store, s", f"{seconds[0]:.1f}", "", f"{seconds[1]:.1f}")
        show("  with parsing and saving, s", f"{whole:.1f}")
        show("  peak memory, GB", f"{peak / 1e9:.2f}")
        runs.append(seconds)
    ours, theirs = np.divide(runs[1], runs[0])
    show("time for ten times the edges", f"{ours:.1f}x", "", f"{theirs:.1f}x")


def measure_storage(graph):
    raam.SparseLRAAM().fit(raam.Graph(["compile first"]))
    memory, fitting = timed(raam.SparseLRAAM().fit, graph)
    dictionary, listing = timed(Dictionary, graph)
    with tempfile.TemporaryDirectory() as folder:
        memory.save(path := Path(folder) / "memory.raam")
        size, exact = path.stat().st_size, raam.load(path).recall() == [graph]
    entries = entries_of(memory)
    Holographic(sample_of(entries), memory.weights[:1000])  # import torch
    hrr, binding = timed(Holographic, entries, memory.weights)
    print(
        f"WN18RR: {len(graph):,} nodes, {len(graph.targets):,} edges, {len(entries[0]):,} entries"
    )
    show("store, s", *(f"{seconds:.2f}" for seconds in (fitting, binding, listing)))
    show("size, MB", *(f"{n / 1e6:.1f}" for n in (size, hrr.weights.nbytes, dictionary.nbytes)))
    show("the saved file recalls the graph exactly", str(exact))
    return memory, hrr, dictionary


def measure_reads(graph, memory, hrr, dictionary):
    addresses = sample_of(entries_of(memory)).addresses
    edges = addresses[(addresses >> 2 * NUMBER_BITS == OUTGOING) & (addresses % 2**NUMBER_BITS > 0)]

    def read_and_visit(pointers):
        return sum(link.label is not None for r in memory.read(pointers) for link in r.edges)

    jobs = [
        (len(graph.targets), read_and_visit, memory.pointers()),
        (len(edges), hrr.read, edges),
        (len(graph.targets), dictionary.read, range(len(graph))),
    ]
    speeds = [n / np.median([timed(read, batch)[1] for _ in range(5)]) for n, read, batch in jobs]
    show("edges read a second, in batches", *(f"{speed:,.0f}" for speed in speeds))


def measure_queries(graph, memory, dictionary):
    scan, pointers = brute_force(graph), memory.pointers()
    agree, seconds, absent = np.zeros(2, int), [], 0
    for key in random_keys(graph, SAMPLE, np.random.default_rng(0)):
        truth = scan(*key)
        (found, ours), (listed, theirs) = timed(memory.query, *key), timed(dictionary.query, *key)
        agree += np.array_equal(found, pointers[truth]), listed == set(truth.tolist())
        seconds.append((ours, theirs))
        absent += not len(truth)
    show(f"{SAMPLE:,} queries, {absent:,} with no match: right", agree[0], "", agree[1])
    ours, theirs = np.median(seconds, axis=0) * 1e3
    show("  median time, ms", f"{ours:.3f}", "", f"{theirs:.3f}")


def measure_changes(memory):
    memory, pointers = copy.deepcopy(memory), memory.pointers()
    pairs = pointers[np.random.default_rng(0).integers(len(pointers), size=(200, 2))]
    for change in memory.add_edge, memory.remove_edge:
        seconds = [timed(change, source, target, "new")[1] for source, target in pairs]
        show(f"{change.__name__}, mean ms", f"{np.mean(seconds) * 1e3:.1f}")


def measure_damage(memory, hrr):
    entries, rows = entries_of(memory), []
    rng = np.random.default_rng(0)
    draws = [rng.integers(100, size=model.weights.shape, dtype=np.uint8) for model in (memory, hrr)]
    for share in DAMAGE:
        for model, draw in zip((memory, hrr), draws, strict=True):
            np.multiply(model.weights, draw >= round(100 * share), out=model.weights)
        rows.append((100 * share, *outcomes(memory, hrr, entries, sample_of(entries))))
        show_outcomes(f"{share:.0%} of the weights zeroed", rows[-1])
    return rows


def measure_load(graph):
    entries, rows = entries_of(raam.SparseLRAAM().fit(graph)), []
    print(f"UMLS: {len(entries.addresses):,} entries")
    for ratio in ROWS_PER_ENTRY:
        memory = raam.SparseLRAAM(rows_per_entry=ratio).fit(graph, strict=False)
        hrr = Holographic(entries, memory.weights)
        load = 1000 * len(entries.addresses) / memory.weights.nbytes
        rows.append((load, *outcomes(memory, hrr, entries, sample_of(entries))))
        show_outcomes(f"{load:.1f} entries a kB ({ratio} rows each)", rows[-1])
    load = 1000 * len(entries.addresses) / Dictionary(graph).nbytes
    show("the dictionary's entries a kB", "", "", f"{load:.0f}")
    return rows, load


def show_outcomes(name, row):
    _, right, wrong, hrr_right, hrr_wrong = row
    show(f"{name}: right", f"{right:.2%}", f"{hrr_right:.2%}")
    show("  wrong and not reported", f"{wrong:.2%}" if wrong else "none", f"{hrr_wrong:.2%}")


def plot(rows, title, x_label, path):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    x, *shares = np.array(rows).T
    figure = Figure(figsize=(8, 3.3), layout="constrained")
    figure.suptitle(title)
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, ours, theirs, name in (
        (left, *shares[::2], "Right"),
        (right, *shares[1::2], "Wrong and not reported"),
    ):
        axes.plot(x, 100 * ours, "o-", color="#0072B2", label="SparseLRAAM")
        axes.plot(x, 100 * theirs, "s--", color="#D55E00", label="HRR, equal bytes")
        axes.set(title=name, xlabel=x_label)
        axes.grid(alpha=0.3)
    left.set_ylabel("Entries, %")
    right.legend(loc="upper left")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "raam"}):
        figure.savefig(path, metadata={"Date": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--plots", type=Path, default=Path(), help="the folder for the two plots")
    parser.add_argument(
        "--edges", type=int, default=1_000_000, help="of the largest graph; 0 skips"
    )
    options = parser.parse_args()
    for name in "wn18rr", "umls":
        if not (options.data / "graphs" / name).is_dir():
            parser.error(f"{options.data} has no folder graphs/{name}")
    options.plots.mkdir(parents=True, exist_ok=True)
    show("", "SparseLRAAM", "HRR", "dictionary")
    if options.edges:
        measure_scale(options.edges)  # first, because a child's peak memory starts at its parent's
    graph = read_triples(options.data / "graphs" / "wn18rr")
    memory, hrr, dictionary = measure_storage(graph)
    measure_reads(graph, memory, hrr, dictionary)
    measure_queries(graph, memory, dictionary)
    measure_changes(memory)
    rows, title = measure_damage(memory, hrr), "Recall against damage, on WN18RR"
    plot(rows, title, "Weights zeroed, %", options.plots / "sparse-damage.svg")
    rows, load = measure_load(read_triples(options.data / "graphs" / "umls"))
    title = f"Recall against load, on UMLS (a dictionary is exact at {load:.0f} entries a kB)"
    plot(rows, title, "Entries a kB of weights", options.plots / "sparse-load.svg")


if __name__ == "__main__":
    main()

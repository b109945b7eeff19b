"""What the benchmarks share."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import fmean

from raam import Graph

# A child inherits its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def run_sections(description, sections, **options):
    """Run the sections that the command line names, or all of them."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the folder of public data")
    parser.add_argument("--only", nargs="+", choices=[section.__name__ for section in sections])
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    arguments = parser.parse_args()
    for section in sections:
        if not arguments.only or section.__name__ in arguments.only:
            print(f"\n{section.__doc__}", flush=True)
            section(arguments)


def show(name, *cells):
    print(f"  {name:<42}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def table(headings, rows, digits=2):
    """Print each run as it ends, and then the means."""
    show("", *headings)
    seen = []
    for name, row in rows:
        seen.append(row)
        show(name, *(f"{cell:.{digits}f}" for cell in row))
    show("mean", *(f"{cell:.{digits}f}" for cell in map(fmean, zip(*seen, strict=True))))


def without_words(tree):
    inner = [node for node in range(len(tree)) if tree.children(node)]
    degrees = [sum(bool(tree.children(child)) for child in tree.children(n)) for n in inner]
    return Graph.from_degrees([tree.labels[node] for node in inner], degrees)


def rate(work, count, clock=time.process_time):
    """Return items a second, by the best of five runs."""
    times = []
    for _ in range(5):
        start = clock()
        work()
        times.append(clock() - start)
    return count / min(times)


def command(*arguments, **environment):
    """Run Python on one thread; return wall seconds, CPU seconds and peak megabytes."""
    variables = os.environ | {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"} | environment
    line = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    printed = subprocess.run(line, env=variables, check=True, stdout=subprocess.PIPE).stdout
    wall, cpu, peak = map(float, printed.split())
    return wall, cpu, peak / (1e6 if sys.platform == "darwin" else 1e3)

"""What the benchmarks of the linear codec share."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path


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


def rate(work, count, clock=time.process_time):
    """Return items a second, by the best of three runs."""
    times = []
    for _ in range(3):
        start = clock()
        work()
        times.append(clock() - start)
    return count / min(times)


def command(*arguments, threads=1, **environment):
    """Run Python in a process of its own; return wall seconds, CPU seconds and peak megabytes."""
    limits = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS"], str(threads))
    start = time.perf_counter()
    line = [sys.executable, *map(str, arguments)]
    variables = os.environ | limits | environment
    with subprocess.Popen(line, env=variables, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(line)}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak

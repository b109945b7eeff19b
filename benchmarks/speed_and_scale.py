"""Run every benchmark of speed and scale, each figure beside its peer or baseline.

HVAE is compared only if `symbolic-regression-toolkit` is installed.
"""

import argparse
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of public data")
    parser.add_argument("--trees", default="1000000", help="how many trees to stream")
    arguments = parser.parse_args()
    peer = ["--hvae"] if find_spec("SRToolkit") else []
    for script, *options in [
        ["linear_speed.py"],
        ["learned_codec.py", "--sets", "ae4", "--seeds", "0", *peer],
        ["linear_scale.py", "--trees", arguments.trees],
    ]:
        line = [sys.executable, Path(__file__).with_name(script), "--data", arguments.data]
        print(flush=True)
        subprocess.run([*line, *options], check=True)


if __name__ == "__main__":
    main()

"""Train one DeepRAAM in several processes, with DistributedDataParallel.

    torchrun --nproc-per-node 2 --master-addr 127.0.0.1 examples/deep_distributed.py model.raam

Every process runs this script and reads the same data. `fit` finds the others, gives each its own
batches and averages their gradients. With GPUs, `device="auto"` gives each process its own.
"""

import os
import sys
from pathlib import Path

import raam


def main() -> None:
    formulas = raam.read(Path(__file__).parent / "data" / "formulas.infix")
    model = raam.DeepRAAM(32, device="auto").fit(formulas)
    assert model.decode(model.encode(formulas)) == formulas

    rank = int(os.environ.get("RANK", 0))
    print(f"process {rank} has model {model.fingerprint}\n", end="")  # one write: lines don't mix
    if rank == 0 and sys.argv[1:]:
        model.save(sys.argv[1])


if __name__ == "__main__":
    main()

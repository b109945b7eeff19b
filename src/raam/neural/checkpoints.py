"""A training run's state in a file, replaced atomically, so that the run survives a kill."""

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from raam._util.files import PathLike
from raam.errors import InputError, ModelFileError
from raam.model.storage import read_model, to_json, write_model


class Checkpoint:
    """The checkpoint file of one run. It is stored as models are: safetensors and JSON.

    Args:
        path: the file, which need not exist.
        data: a digest of the training data.
        settings: every JSON value that a resumed run must share.
    """

    def __init__(self, path: PathLike, data: str, settings: dict[str, Any]) -> None:
        self.path = path
        self._run = json.loads(to_json({"data": data, "settings": settings}))

    def save(self, values: dict[str, Any], tensors: dict[str, Tensor]) -> None:
        """Replace the file."""
        arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
        write_model(self.path, {"checkpoint": self._run, "values": values}, arrays)

    def resume(self, tensors: dict[str, Tensor]) -> dict[str, Any] | None:
        """Fill `tensors` from the file and return its values, or None if there is no file yet.

        A file of anything but this run is refused, so that `save` never overwrites it.
        """
        path = Path(self.path)
        if not path.exists() or (path.is_file() and not path.stat().st_size):
            return None
        try:
            content, arrays = read_model(path)
        except ModelFileError as error:
            raise ModelFileError(
                f"{path}: is damaged or no checkpoint; name another file"
            ) from error
        if "checkpoint" not in content:
            raise ModelFileError(f"{path}: holds a model, not a checkpoint; name another file")
        if difference := self._difference(content["checkpoint"]):
            advice = "name another checkpoint, or delete this one to start again"
            raise InputError(f"{path}: is the checkpoint of a run with {difference}; {advice}")
        if {k: v.shape for k, v in arrays.items()} != {k: v.shape for k, v in tensors.items()}:
            raise ModelFileError(f"{path}: is from another release of raam; {advice}")
        for name, tensor in tensors.items():
            tensor.detach().copy_(torch.from_numpy(arrays[name]))
        return content["values"]

    def _difference(self, run: dict[str, Any]) -> str | None:
        if run["data"] != self._run["data"]:
            return "other data"
        for name, value in self._run["settings"].items():
            if (found := run["settings"].get(name)) != value:
                return f"{name}={found!r}, not {value!r}"
        return None

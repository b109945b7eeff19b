"""Reading and writing structures. Each format is a module with `parse` and `render`."""

import importlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from raam.files import PathLike, replacing
from raam.graph import Graph

_MODULES = {"python-functions": "python_functions"}


def _module(format: str) -> Any:
    return importlib.import_module(f"raam.formats.{_MODULES.get(format, format)}")


def loads(text: str, format: str) -> list[Graph]:
    return list(_module(format).parse(text))


def dumps(graphs: Iterable[Graph], format: str) -> str:
    return _module(format).render(list(graphs))


def read(
    path: PathLike,
    format: str | None = None,
    *,
    encoding: str = "utf-8-sig",
    keep: Iterable[str] | None = None,
) -> list[Graph]:
    return loads(Path(path).read_text(encoding), format or "penn")


def write(graphs: Iterable[Graph], path: PathLike, format: str | None = None) -> None:
    with replacing(path) as stream:
        stream.write(dumps(graphs, format or "penn").encode())

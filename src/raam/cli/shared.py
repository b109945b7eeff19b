"""Arguments and steps that several commands share."""

import inspect
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

import raam
from raam._util.files import Kind, check_replaceable, descriptor_of
from raam._util.words import counted
from raam.formats import FACT_FORMATS, format_of, merge_facts
from raam.graph.meta import TABLE_LAYOUT, kept_meta
from raam.model.registry import MODELS, names_in

# How a file looked, not what it said.
_LAYOUT_META = ("format", "column", "molecule", "is_3d", "v3000", *TABLE_LAYOUT)
Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input.")
]
ModelPath = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.")]
VectorsPath = Annotated[Path, typer.Argument(metavar="VECTORS.npy", help="One vector a row.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="Where to write.")]
StructureOutput = Annotated[
    str, typer.Option("--output", "-o", metavar="FILE", help="Where to write; - prints.")
]
Format = Annotated[
    str | None, typer.Option("--format", "-f", help="The format, if the extension does not say.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of every random choice.")]
MaxSeconds = Annotated[float | None, typer.Option(min=0, help="The time budget for training.")]
NoMeta = Annotated[
    bool, typer.Option("--no-meta", help="Leave out the input's comments, names and other cells.")
]
DTYPE_NAMES = "float32|float16|int8"
Checkpoint = Annotated[
    str | None, typer.Option(metavar="PATH", help="Save training here, and resume from it.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="OUT.html", help="Also write a page with plots.")
]
Device = Annotated[str | None, typer.Option(help="Where to train, such as cpu or cuda.")]


def with_facts_merged(graphs: list[raam.Graph], format: str | None) -> list[raam.Graph]:
    """Put one graph of all the sets of facts in the place of the first; undirected ones apart."""
    groups: dict[object, list[raam.Graph]] = {}
    for item, graph in enumerate(graphs):
        is_facts = format_of(graph.meta["source"], format) in FACT_FORMATS
        groups.setdefault(("facts", graph.directed) if is_facts else item, []).append(graph)
    return [group[0] if len(group) == 1 else merge_facts(group) for group in groups.values()]


def write_structures(graphs: Sequence[raam.Graph], output: str, format: str | None) -> None:
    """Write the structures, and say so."""
    raam.write(graphs, output, format)
    report_written(len(graphs), output)


def report_written(number: int, output: str) -> None:
    """Say how many structures were written, unless they went to standard output."""
    if output != "-":
        report(output, f"{counted(number, 'structure')} written")


def report(output: str | Path, outcome: str) -> None:
    """Say what became of an output; on standard error if the output is /dev/stdout."""
    print(f"{output}: {outcome}", file=sys.stderr if descriptor_of(output) == 1 else sys.stdout)


def noting_meta(graphs: Iterable[raam.Graph], keys: set[str]) -> Iterator[raam.Graph]:
    """Yield the graphs, and add to `keys` the names of the `meta` that a file would keep."""
    for graph in graphs:
        keys.update(k for k, value in kept_meta(graph).items() if value and k not in _LAYOUT_META)
        yield graph


def report_meta(file: str | Path, keys: set[str]) -> None:
    """Say that a file holds text of the input, which a user may not want to hand on."""
    if keys:
        listed = ", ".join(sorted(keys))
        report(file, f"also holds text from the input ({listed}); --no-meta leaves it out")


def new_model(family: str, name: str, **options: Any) -> Any:
    """Construct a model from the options that the user gave; None means not given."""
    if name not in names_in(family):
        raise typer.BadParameter(f"choose from {', '.join(names_in(family))}", param_hint="--model")
    model_class = MODELS[name].load_class()
    given = {key: value for key, value in options.items() if value is not None}
    for key in given.keys() - inspect.signature(model_class.__init__).parameters.keys():
        hint = "--" + key.replace("_", "-")
        raise typer.BadParameter(f"the {name} model does not take it", param_hint=hint)
    return model_class(**given)


def open_model(path: Path, *families: str) -> Any:
    """Load a model, and refuse one of another family."""
    model = raam.load(path)
    if (found := MODELS[model.name].family) not in families:
        family = " or a ".join(families)
        raise raam.InputError(f"{path}: holds a {found}, and this command needs a {family}")
    return model


def check_output(output: str | Path, *inputs: str | Path, kind: Kind | None = None) -> None:
    """Refuse, before any long work, an output that cannot be written or would destroy a file.

    That is an input, or an existing file that is not of the output's `kind`.
    """
    if output == "-":
        return
    path = Path(output)
    if output == Path("-"):  # an output that can be printed is a string
        raise raam.InputError("this output cannot be printed; name a file to write")
    if path.is_dir():
        raise raam.InputError(f"{output}: is a folder; name a file to write")
    if not path.parent.is_dir():
        raise raam.InputError(f"{output}: there is no folder {path.parent}")
    if path.is_file() and any(_is_read_from(path, Path(given)) for given in inputs):
        raise raam.InputError(f"{output}: is also an input, and would be lost; write elsewhere")
    if kind:
        check_replaceable(path, kind)


def check_no_wildcard_output(arguments: Sequence[str]) -> None:
    """Refuse what a shell makes of `-o *.ptb`: the first file would be lost as the output."""
    for option, output, following in zip(arguments, arguments[1:], arguments[2:], strict=False):
        if option in ("-o", "--output"):
            first, second = Path(output), Path(following)
            if first.is_file() and second.is_file() and first.suffix == second.suffix:
                raise raam.InputError(
                    f"{output}: exists and is followed by {following}, as after a wildcard; "
                    f"to replace it, put {option} after the inputs"
                )


def check_vector_output(output: Path, *inputs: str | Path) -> None:
    """`check_output` for a `.npy` file and its side file."""
    from raam.jobs.side_files import side_path

    check_output(output, *inputs, kind="vectors")
    named = (file for file in inputs if not Path(file).is_dir())
    check_output(side_path(output), *named, kind="a side file")
    if output.suffix.lower() not in (".npy", ""):
        raise raam.InputError(
            f"{output}: vectors are written in NumPy's format; end the name in .npy"
        )


def _is_read_from(file: Path, given: Path) -> bool:
    from raam.model.storage import looks_like_model

    given = Path("/dev/stdin") if given == Path("-") else given
    if not given.is_dir():
        return given.exists() and file.samefile(given)
    is_result = file.suffix in (".npy", ".html", ".png", ".svg") or looks_like_model(file)
    return file.resolve().is_relative_to(given.resolve()) and not is_result


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
    """Print one JSON object, or a line for each fact."""
    if as_json:
        print(json.dumps(facts))
    else:
        print(*_lines(facts), sep="\n")


def _lines(facts: Mapping[str, Any]) -> Iterator[str]:
    width = max(map(len, facts))
    for key, value in facts.items():
        if isinstance(value, Mapping) and any(isinstance(v, Mapping) for v in value.values()):
            yield from (key, *(f"  {line}" for line in _lines(value)))
            continue
        if isinstance(value, Mapping):
            value = ", ".join(f"{name}: {part}" for name, part in value.items())
        elif isinstance(value, list):
            between = "\n" + " " * (width + 2) if key == "rules" else ", "
            value = between.join(map(str, value)) or "none"
        yield f"{key:<{width}}  {value}"

"""Narrowing graphs to the attributes that a user asked for."""

from collections.abc import Iterable, Iterator

from raam.errors import InputError
from raam.formats.catalog import module_of
from raam.graph import Graph
from raam.graph.attributes import Attributes


def keeping(
    graphs: Iterable[Graph], format: str, keep: Iterable[str], source: str
) -> Iterator[Graph]:
    """Yield each graph with only these attributes, in any letter case.

    A name that no graph had is a slip that would lose data, so it raises at the end.
    """
    module = module_of(format)
    names = [keep] if isinstance(keep, str) else [str(name) for name in keep]
    always = getattr(module, "ALWAYS_KEPT", ())
    wanted = {name.casefold() for name in (*names, *always)}
    present: set[str] = set()

    def narrow(attributes: Attributes) -> Attributes:
        present.update(attributes)
        return Attributes.of(
            {k: value for k, value in attributes.items() if k.casefold() in wanted}
        )

    for graph in graphs:
        kept = Graph(
            [(label, narrow(attributes)) for label, attributes in graph.nodes()],
            [(e.source, e.target, e.label, narrow(e.attributes)) for e in graph.edges()],
            roots=graph.roots,
            directed=graph.directed,
            meta=graph.meta,
        )
        if hasattr(module, "narrowed") and kept != graph:
            try:
                kept = module.narrowed(kept)
            except InputError as error:
                raise InputError(f"{graph.place}: without some attributes, {error}") from None
        yield kept
    known = {"label", *present, *always, *getattr(module, "KNOWN_ATTRIBUTES", ())}
    for name in names:
        if name.casefold() not in {key.casefold() for key in known}:
            choices = ", ".join(map(repr, sorted(present)[:30])) or "none"
            raise InputError(f"{source}: has no attribute {name!r} to keep; it has {choices}")

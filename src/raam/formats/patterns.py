"""Patterns written in a data format, although its grammar knows nothing of wildcards."""

import io
import textwrap
import tokenize
from contextlib import suppress

from raam.errors import FormatError
from raam.formats.catalog import format_named
from raam.formats.parsing import parse_text
from raam.formats.text import plain_lines
from raam.graph import Graph

# Python's parts that may follow a body or parameters. A run there covers those not given.
_OPTIONAL = ("decorator_list", "returns", "ExceptHandler", "orelse", "kwarg")


def parse_pattern(text: str, format: str, any: str, any_run: str) -> Graph:
    """Return the one tree in `text`, with the wildcards as labels."""
    format = format_named(format).removesuffix("-functions")
    text = plain_lines(text.removeprefix("\ufeff"))
    # While the text is parsed, a wildcard such as `...` is spelled as a name, as all formats allow.
    names = {any: any, any_run: any_run}
    for wildcard in sorted(names, key=len, reverse=True):
        if not wildcard.isidentifier():
            names[wildcard] = "raamAnyRun" if wildcard == any_run else "raamAnyOne"
            text = text.replace(wildcard, names[wildcard])

    def restored(value: str) -> str:
        return value.replace(names[any], any).replace(names[any_run], any_run)

    try:
        if format == "python":
            trees = _python(text, names[any], names[any_run])
        else:
            trees = parse_text(text, format)
    except FormatError as error:
        raise FormatError(restored(error.reason), error.line) from None
    if len(trees) != 1:
        raise FormatError(f"a pattern is one {format} structure, and this holds {len(trees):,}")
    (tree,) = trees
    nodes = []
    for label, attributes in tree.nodes():
        label = restored(label)
        if format == "xml" and label[0] == '"' and label[1:-1].strip() in names:
            label = label[1:-1].strip()
        given = {k: restored(v) if isinstance(v, str) else v for k, v in attributes.items()}
        if format in ("penn", "penman") and label in names:  # with brackets or without
            given = {}
        if format == "conllu":  # a row's number only serves to name it as a head
            given = {key: value for key, value in given.items() if key != "id" and value != "_"}
            if "deprel" in given:
                raise FormatError("the pattern's top word has no edge into it; write DEPREL as _")
        nodes.append((label, given))
    edges = [(e.source, e.target, restored(e.label), e.attributes) for e in tree.edges()]
    return Graph(nodes, edges, roots=tree.roots, directed=tree.directed)


def _python(text: str, any: str, any_run: str) -> list[Graph]:
    """Several statements match where they follow each other, in any block."""
    trees = parse_text(_starred(textwrap.dedent(text), any_run), "python")
    if not trees:
        return []
    tree = Graph.tree(any, any_run, *trees, any_run) if len(trees) > 1 else trees[0]
    labels = list(tree.labels)
    for node, label in enumerate(labels):
        if label in ("keyword", "kwarg") and [labels[c] for c in tree.children(node)] == [any_run]:
            labels[node] = any_run
    edges = [edge for edge in tree.edges() if labels[edge.source] != any_run]
    kept = {0: 0} | {edge.target: place for place, edge in enumerate(edges, 1)}
    nodes, links = [labels[node] for node in kept], []
    open_parent = None  # the node whose latest children are a run and then optional parts
    for parent, child, *_ in edges:
        links.append((kept[parent], kept[child]))
        if parent == open_parent and labels[child] in _OPTIONAL and tree.children(child):
            links.append((kept[parent], len(nodes)))
            nodes.append(any_run)
        else:
            open_parent = parent if labels[child] == any_run else None
    return [Graph(nodes, links)]


def _starred(source: str, any_run: str) -> str:
    """Put `**` before a run that follows a keyword argument, as Python wants it there."""
    lines, after_keyword, previous, places = source.split("\n"), [False], "", []
    with suppress(tokenize.TokenError, SyntaxError):  # the parser says better what is wrong
        for token in tokenize.generate_tokens(io.StringIO(source).readline):
            if token.string in ("(", "[", "{"):
                after_keyword.append(False)
            elif token.string in (")", "]", "}") and len(after_keyword) > 1:
                after_keyword.pop()
            elif token.string == "=" and len(after_keyword) > 1:
                after_keyword[-1] = True
            elif token.string == any_run and previous == "," and after_keyword[-1]:
                places.append(token.start)
            if token.type not in (tokenize.NL, tokenize.COMMENT):
                previous = token.string
    for line, column in reversed(places):
        lines[line - 1] = f"{lines[line - 1][:column]}**{lines[line - 1][column:]}"
    return "\n".join(lines)

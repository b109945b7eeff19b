"""XML text as elements, and the escaping that inverts it. Shared by XML and GraphML.

This uses expat directly: ElementTree renames prefixes and drops comments.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, NamedTuple
from xml.parsers import expat

from raam.errors import FormatError
from raam.formats.syntax import unfold

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
SPACE = " \t\r\n"
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_IN_TEXT = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
_IN_VALUE = _IN_TEXT | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})
_REFERENCE = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|<\?.*?\?>|&([^#;&\s]+);", re.DOTALL)
_PREDEFINED = ("amp", "lt", "gt", "quot", "apos")


class Aside(NamedTuple):
    """A comment, processing instruction or DOCTYPE, and how many children precede it."""

    position: int
    markup: str


@dataclass(slots=True)
class Element:
    """An element. Its children are elements and runs of text, without mere indentation."""

    name: str
    attributes: dict[str, str]
    line: int
    children: list["Element | str"] = field(default_factory=list)
    asides: list[Aside] = field(default_factory=list)

    @property
    def tag(self) -> str:
        """The name without its prefix."""
        return self.name.rpartition(":")[2]

    @property
    def text(self) -> str:
        """The text directly inside."""
        return "".join([child for child in self.children if isinstance(child, str)])

    def elements(self, tag: str | None = None) -> list["Element"]:
        """Return the child elements, or those with this tag."""
        return [c for c in self.children if isinstance(c, Element) and tag in (None, c.tag)]

    def descendants(self) -> Iterator["Element"]:
        """Yield all elements inside, in document order."""
        pending = self.elements()[::-1]
        while pending:
            yield (element := pending.pop())
            pending += reversed(element.elements())


def read_document(text: str) -> Element:
    """Return a nameless element that holds the root. No other file or address is opened."""
    document = Element("", {}, 1)
    stack, entities = [document], set(_PREDEFINED)
    run: list[str] = []
    body = text.lstrip(SPACE)
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate()
    parser.buffer_text = True

    def end_run() -> None:
        if run:
            stack[-1].children.append("".join(run))
            run.clear()

    def start(name: str, attributes: dict[str, str]) -> None:
        end_run()
        element = Element(name, attributes, parser.CurrentLineNumber + skipped)
        stack[-1].children.append(element)
        stack.append(element)

    def end(name: str) -> None:
        end_run()
        stack.pop()

    def aside(markup: str) -> None:
        stack[-1].asides.append(Aside(len(stack[-1].children) + bool(run), markup))

    def doctype(name: str, system: str | None, public: str | None, has_subset: bool) -> None:
        where = f' PUBLIC "{public}"' if public else " SYSTEM"
        if system and '"' not in system:
            aside(f'<!DOCTYPE {name}{where} "{system}">')

    def entity(name: str, is_parameter: bool, value: str | None, *where: Any) -> None:
        inner = set(_REFERENCE.findall(value or "")) - {"", *_PREDEFINED}
        if value is None or is_parameter or inner:
            reason = f"the entity {name!r} is not plain text; entities that name files or other"
            line = parser.CurrentLineNumber + skipped
            raise FormatError(f"{reason} entities are not expanded", line)
        entities.add(name)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = run.append
    parser.CommentHandler = lambda comment: aside(f"<!--{comment}-->")
    parser.ProcessingInstructionHandler = lambda target, data: aside(f"<?{target} {data}?>")
    parser.StartDoctypeDeclHandler, parser.EntityDeclHandler = doctype, entity
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        reason = (
            f"not well-formed XML at column {error.offset + 1}: {expat.ErrorString(error.code)}"
        )
        raise FormatError(reason, error.lineno + skipped) from None
    except UnicodeEncodeError:
        raise FormatError("XML cannot hold half a surrogate pair") from None
    # Under a DOCTYPE that names another file, expat silently drops the entities it does not know.
    for match in _REFERENCE.finditer(text) if "<!DOCTYPE" in text else ():
        if match[1] and match[1] not in entities:
            line = text.count("\n", 0, match.start()) + 1
            raise FormatError(f"the entity {match[0]} is not declared in this file", line)
    _drop_indentation(document)
    return document


def _drop_indentation(document: Element) -> None:
    pending = document.elements()
    while pending:
        element = pending.pop()
        elements = element.elements()
        if not elements or element.attributes.get("xml:space") == "preserve":
            continue
        runs = [child for child in element.children if isinstance(child, str)]
        if all("\n" in run and not run.strip(SPACE) for run in runs):
            if runs:  # then each aside follows as many elements as before
                counts = [0]
                for child in element.children:
                    counts.append(counts[-1] + isinstance(child, Element))
                element.asides = [Aside(counts[at], markup) for at, markup in element.asides]
            element.children = [*elements]
            pending += elements


def _escape(text: str, table: Mapping[int, str] = _IN_TEXT) -> str:
    """Return text as it stands between tags."""
    if match := _FORBIDDEN.search(text):
        raise FormatError(f"XML cannot hold the character {match[0]!r} in {text[:40]!r}")
    return text.translate(table)


def _start_tag(name: str, attributes: Mapping[str, str]) -> str:
    """Return a start tag without its closing bracket."""
    return f"<{name}" + "".join(f' {k}="{_escape(v, _IN_VALUE)}"' for k, v in attributes.items())


def spell_elements(children: list[Element | str], indent: bool = False) -> str:
    """Return XML for `children`; with `indent`, a line an element wherever that adds no text."""
    return "".join(
        _escape(child)
        if isinstance(child, str)
        else unfold((child, 0 if indent else None), _expand)
        for child in children
    )


def _expand(item: tuple[Element, int | None]) -> Iterator[Any]:
    element, depth = item
    yield _start_tag(element.name, element.attributes)
    if not element.children and not element.asides:
        yield "/>"
        return
    preserved = element.attributes.get("xml:space") == "preserve"
    if depth is None or preserved or element.text or not element.children:
        depth, inner, outer = None, "", ""
    else:
        outer = "\n" + "  " * min(depth, 40)  # capped, or deep trees would grow quadratically
        depth, inner = depth + 1, outer + "  "
    children = [_escape(c) if isinstance(c, str) else (c, depth) for c in element.children]
    yield ">"
    for _, piece in sorted([*element.asides, *enumerate(children)], key=itemgetter(0)):
        yield from (inner, piece)
    yield f"{outer}</{element.name}>"

"""Telling users when a file seems to hold another format than its extension means."""

import re

from raam.graph import Graph

_NEXUS = re.compile(r"\s*#nexus\s", re.IGNORECASE)
_PENN = re.compile(r"\s*(?:\(\s*)+[^\s(),:]+\s+[^\s,:]")
_NEWICK = re.compile(r"\s*(?:\[[^]]*\]\s*)*\([^,]*,")
_NEWICK_END = re.compile(r"\)[^\s()]*+(?<=;)\s*$", re.MULTILINE)


def is_nexus(text: str) -> bool:
    """Whether the text declares itself NEXUS, which no Newick tree can."""
    return _NEXUS.match(text) is not None


def advice(text: str, format: str) -> str:
    """Return what to add to the error about text that could not be read in this format."""
    if format not in ("penn", "newick", "nexus"):
        return ""
    if is_nexus(text):
        other = "nexus"
    elif _NEWICK_END.search(text):
        other = "newick" if _NEWICK.match(text) else format
    else:
        other = "penn" if _PENN.match(text) else format
    return "" if other == format else f"; if this is {other}, give --format {other}"


def network_format(graph: Graph, format: str) -> str | None:
    """Return the format of the network that a JSON or XML document's tree spells out, if any."""
    if format == "xml" and graph.labels[0].rpartition(":")[2] == "graphml":
        return "graphml"
    if format == "json":
        tops = [0, *(edge.target for edge in graph.edges(0) if edge.label in ("graph", "graphs"))]
        tops += [child for top in tops[1:] for child in graph.children(top)]
        for top in tops:
            keys = {edge.label for edge in graph.edges(top)}
            if "nodes" in keys and keys & {"edges", "links"}:
                return "nodelink"
    return None

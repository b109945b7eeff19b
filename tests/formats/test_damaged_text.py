"""Damaged text gives graphs or a one-line FormatError, and so does writing those graphs."""

import random
import re

import pytest

import raam

SAMPLES = {
    "triples": 'Title\nhead,relation,tail,w\na,"r, s",b,1\n\'=c,r,"d""e"\n',
    "ntriples": '<e:a> <e:p> "x"@en .\n_:b <e:p> "1"^^<e:t> .\n',
    "turtle": "@prefix : <#> . :a :p [ :q ( 1 'x'@en ) ] ; a <../b> .",
    "newick": "[&R]((a:1,'b c'[&x]:2e-1[y])90:3,d)e;(f,g);",
    "nexus": "#NEXUS begin taxa; taxlabels a b; end; begin trees; translate 1 a, 2 b;"
    "tree * t = [&R] (1:1,2); end;",
    "infix": "-f(a, 1.5e3) ^ 2 <= (b + g()) / c # d\nx",
    "xml": '<!DOCTYPE a [<!ENTITY e "v">]><a k="1"><!--c-->t<b>&e;</b><?p q?>\n<c/></a>',
    "gml": 'graph [ directed 1 node [ id 1 a [ b 1.5 b "&#65;" ] ] edge [ source 1 target 1 ] ]',
    "graphml": '<graphml><key id="k" for="all" attr.type="int"><default>1</default></key>'
    '<graph edgedefault="directed"><node id="a"><data key="k"><b/></data><port name="p"/></node>'
    '<edge source="a" target="a" directed="false"><data key="k">2</data></edge></graph></graphml>',
    "nodelink": '{"directed":true,"graph":{"n":[]},"nodes":[{"id":"a","p":[1]},{"id":2}],'
    '"edges":[{"source":"a","target":2,"relation":"r"}]}',
}
STRAYS = ["", "\n", "\0", "\ud800", "²", "9" * 5000, "null", "[]", "{}", "true", "1e999", "label"]


@pytest.mark.parametrize("format", SAMPLES)
def test_only_format_errors_escape(format):
    generator, outcomes = random.Random(0), set()
    pieces = re.findall(r'"\w*"|\w+|.', SAMPLES[format], re.DOTALL)
    for _ in range(1000):
        damaged = pieces.copy()
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(len(pieces))
            stray = generator.choice(generator.choice([pieces, STRAYS]))
            damaged[at : at + generator.choice([0, 1, 1, 3])] = [stray]
        try:
            raam.dumps(raam.loads("".join(damaged), format), format)
            outcomes.add("read")
        except raam.FormatError as error:
            assert "\n" not in str(error)
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}

import pytest

import raam
from raam.formats.patterns import parse_pattern
from raam.graph.patterns import Pattern


def count(pattern, text, format, any="_", any_run="..."):
    wanted = Pattern(parse_pattern(pattern, format, any, any_run), any, any_run)
    return sum(len(wanted.matches(graph)) for graph in raam.loads(text, format))


SOURCE = """
def save(path, text):
    with open(path, "w") as stream:
        stream.write(text)
    log = open(path + ".log", 'w', encoding="utf-8", newline="")
    print("saving...")
    log.close()
    return []

def stop():
    open("lock").close()
    return
"""


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("open(_, 'w')", 1),
        ('\ufeff  open(_, "w", ...)\r\n', 2),
        ("open(...)", 3),
        ("open(..., encoding=_, ...)", 1),
        ("open(..., mode=_, ...)", 0),
        ("open(_, _, encoding='utf-8', ...).close()", 0),
        ("_.close()", 2),
        ("_ = open(...)", 1),
        ("with open(...) as _: ...", 1),
        ("def _(...): ...", 2),
        ("def _(_, ...):\n    ...\n    return _", 1),
        ("return [...]", 1),
        ("return ...", 2),
        ("print('saving...')", 1),
        ("print(_)\n_.close()", 1),
        ("_.close()\nprint(_)", 0),
        ("log = _\n...\nlog.close()", 1),
        ("path", 3),
        ("_ = _; ...; _.close()", 1),
    ],
)
def test_python_patterns_are_python(pattern, expected):
    assert count(pattern, SOURCE, "python-functions") == expected


def rows(*words):
    return "".join(
        f"{n}\t{form}\t_\t{upos}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for n, (form, upos, head, relation) in enumerate(map(str.split, words), 1)
    )


SENTENCE = rows("Then ADV 4 advmod", "the DET 3 det", "dog NOUN 4 nsubj", "ran VERB 0 root")


@pytest.mark.parametrize(
    ("format", "text", "matching", "other"),
    [
        ("penn", "(S (NP a b) (VP c))", "(_ (NP ... b) _)", "(_ (NP ... a) _)"),
        ("penn", "(S (NP a b) c)", "(S (_) (...))", "(S _ (c))"),
        ("newick", "((Homo,Pan)apes,Mus);", "(Homo,Pan)_;", "(Homo,Pan);"),
        (
            "penman",
            "(w / want :ARG0 (b / boy) :mod 1)",
            "(w / want :ARG0 _ :_ ...)",
            "(w / want :a ...)",
        ),
        ("sexpr", "(let ((x 1)) (+ x 2))", "(+ x ...)", "(+ 2 ...)"),
        ("infix", "max(0, x, y) + sin(x) ^ 2", "max(0, ...) + _(_) ^ 2", "max(...) + _ ^ 3"),
        ("newick", "((a:1,b:2):3,c:4);", "(a:1,...);", "(a:2,...);"),
        ("json", '{"a": 1, "b": [2, 3]}', '{"...": "...", "b": ["_", 3]}', '{"a": "_", "c": "_"}'),
        (
            "xml",
            '<p k="v" n="1"><b>x</b><i/></p>',
            '<p k="v"><b>_</b> ... </p>',
            '<p k="w">...</p>',
        ),
        (
            "penman",
            "(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))",
            "(g / go-02 :ARG0 (x / boy))",
            "(g / go-02 :ARG1 (x / _))",
        ),
        (
            "conllu",
            SENTENCE,
            rows("_ VERB 0 _", "... _ 1 _", "_ NOUN 1 nsubj"),
            rows("_ VERB 0 _", "... _ 1 _", "_ NOUN 1 obj"),
        ),
    ],
)
def test_each_format_spells_its_own_patterns(format, text, matching, other):
    assert (count(matching, text, format), count(other, text, format)) == (1, 0)


def test_wildcards_may_be_words_that_the_format_lacks():
    assert count("f($X, _, $$$)", "f(1, _, 2, 3)\nf(1, 2, 3)", "python", "$X", "$$$") == 1


@pytest.mark.parametrize(
    ("format", "pattern", "reason"),
    [
        ("python", "open(_, ", "not Python"),
        ("python", "", "holds 0"),
        ("penn", "(a b) (c d)", "holds 2"),
        ("penn", "(a b) ...", r"stray text '\.\.\.'"),
        ("conllu", rows("_ NOUN 0 nsubj"), "no edge into it"),
    ],
)
def test_bad_patterns(format, pattern, reason):
    with pytest.raises(raam.FormatError, match=reason):
        parse_pattern(pattern, format, "_", "...")


@pytest.mark.parametrize(
    ("pattern", "source", "expected"),
    [
        ("@cache\ndef _(...): ...", "@cache\ndef f() -> int: pass\n@other\ndef g(): pass", 1),
        ("def _(..., **_): ...", "def f(a=1, **b): pass\ndef g(a=1): pass", 1),
        ("try: ...\nexcept A: ...", "try: f()\nexcept A: g()\nexcept B: g()\nfinally: h()", 1),
        ("try: f()\nexcept A: ...", "try: f()\nexcept A: g()\nfinally: h()", 0),
        ("f(..., orelse)", "f(1, orelse, 2)", 0),
    ],
)
def test_a_run_covers_the_optional_parts_after_those_given(pattern, source, expected):
    assert count(pattern, source, "python") == expected

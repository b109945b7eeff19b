"""The three applications that Sperduti proposes. Each script also checks its own result."""

import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("conceptual_graphs", "Tom believes: eat(mouse)"),
        ("unification", "gives f(h(a), g(h(a), b), h(a))"),
        ("quadtree", "1024 pixels in"),
    ],
)
def test_the_example_runs(name, printed, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out

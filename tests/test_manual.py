"""Runs every Python and shell example in the README and the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_examples_of_a_page_run(page):
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block[1] == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", block[2]], check=True)
        else:
            above = "\n" * text.count("\n", 0, block.start(2))  # so that errors name the line
            exec(compile(above + block[2], page, "exec"), namespace)


def test_the_demo_gives_everything_back():
    result = subprocess.run([sys.executable, "examples/demo.py"], check=True, capture_output=True)
    assert result.stdout.count(b"holds the same structures") == 5
    assert re.search(rb"wrong +0\n", result.stdout)

"""Every snippet and example runs."""

import re
import runpy
from pathlib import Path

import pytest

import skcalib

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if "```python" in page.read_text(encoding="utf-8")
]
NUMBER = r"\d+(?:\.\d+)?"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run_and_print_what_the_page_shows(page, capsys):
    namespace = {"__name__": "snippet"}
    blocks = r"```python\n(.*?)```(?:\s*```text\n(.*?)```)?"
    for code, shown in re.findall(blocks, page.read_text(encoding="utf-8"), re.DOTALL):
        exec(compile(code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        if shown:
            assert re.sub(NUMBER, "#", printed).split() == re.sub(NUMBER, "#", shown).split()
            numbers = [[float(n) for n in re.findall(NUMBER, text)] for text in (printed, shown)]
            assert numbers[0] == pytest.approx(numbers[1], rel=0.1)


@pytest.mark.parametrize("example", sorted((ROOT / "examples").glob("*.py")), ids=lambda e: e.name)
def test_example_runs(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(example), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed
    assert "nan" not in printed.split()


def test_the_api_reference_lists_every_public_name():
    listed = re.findall(r"::: skcalib\.(\w+)$", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(skcalib.__all__)

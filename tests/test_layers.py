"""The package is laid out as docs/architecture.md says."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parent.parent
LAYERS = re.findall(
    r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(encoding="utf-8"), re.MULTILINE
)


def imports_of(path):
    """Every name that a file imports, also inside a function or for type checking."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    whole = {each.name for node in nodes if isinstance(node, ast.Import) for each in node.names}
    parts = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    return (
        whole
        | {n.module for n in parts}
        | {f"{n.module}.{each.name}" for n in parts for each in n.names}
    )


IMPORTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): imports_of(
        path
    )
    for path in (ROOT / "skcalib").glob("*/**/*.py")
}


def test_imports_point_down_the_layers():
    for module, names in IMPORTS.items():
        for name in names & set(IMPORTS):
            assert LAYERS.index(name.split(".")[1]) <= LAYERS.index(module.split(".")[1]), module


def test_there_is_no_circle_of_imports():
    graph = {
        m: {n for n in names & set(IMPORTS) if not m.startswith(f"{n}.") and n != m}
        for m, names in IMPORTS.items()
    }
    assert set(TopologicalSorter(graph).static_order()) == set(IMPORTS)


def test_one_file_uses_scikit_learns_private_names():
    users = [m for m, names in IMPORTS.items() if any(re.match(r"sklearn.*\._", n) for n in names)]
    assert users == ["skcalib.utils.compat"]


def test_the_tests_need_no_benchmark():
    assert not [
        p
        for p in (ROOT / "tests").rglob("*.py")
        if any(n.startswith("benchmarks") for n in imports_of(p))
    ]

"""Arguments, timing and the writing of tables, for every benchmark."""

import argparse
import os
import platform
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info

RESULTS = Path(__file__).parent.parent / "docs" / "results"


def arguments(description: str, parts: Iterable[str] = (), data: bool = True) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("--data", type=Path, required=True, help="folder of .npz files")
        parser.add_argument("--sets", nargs="+", help="only these data sets")
    parser.add_argument("--only", nargs="+", choices=list(parts), default=list(parts))
    parser.add_argument("--out", type=Path, default=RESULTS, help="folder for the tables")
    return parser.parse_args()


def timed(function: Callable[[], Any], budget: float = 0.0) -> tuple[Any, float]:
    """The result and the least time, over up to 200 runs that fit in `budget` seconds."""
    time.sleep(0.2 * bool(budget))  # Lets the previous contender's idle threads stop spinning.
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return result, min(times)


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def table(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    """Markdown, with three significant digits."""

    def cell(value: Any) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return f"{value:,}" if isinstance(value, int) else str(value)

    lines = [
        header,
        ["---"] + ["--:"] * (len(header) - 1),
        *([cell(v) for v in row] for row in rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def publish(folder: Path, name: str, title: str, *paragraphs: str) -> None:
    """Write and print one generated page."""
    blas = {library.get("architecture") for library in threadpool_info()} - {None}
    machine = (
        f"Generated on {os.cpu_count()} {platform.machine()} cores (OpenBLAS kernel "
        f"{', '.join(sorted(blas))}), Python {platform.python_version()}, scikit-learn "
        f"{version('scikit-learn')}. The method is in [Benchmarks](../benchmarks.md)."
    )
    text = "\n\n".join([f"# {title}", machine, *paragraphs]) + "\n"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.md").write_text(text, encoding="utf-8")
    print(text, flush=True)

"""HTML in which all text is escaped, and the report's style."""

from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from io import BytesIO
from typing import Any

from skcalib.decisions.subgroups import UNNAMED
from skcalib.utils.extras import require

# Every rule names the report's class, so that none leaks into a notebook.
_STYLE = """
.skcalib-report { max-width: 50rem; margin: auto; padding: 1rem; background: #fff; color: #1a1a1a;
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: anywhere; print-color-adjust: exact; }
.skcalib-report h1 { font-size: 1.6rem; margin: 0 0 .8rem; }
.skcalib-report h2 { font-size: 1.2rem; margin: 1.8rem 0 .4rem; border-bottom: 1px solid #ccc;
  break-after: avoid; }
.skcalib-report p { margin: .5rem 0; }
.skcalib-report p:has(+ .scroll) { break-after: avoid; }
.skcalib-report .verdict { padding: .4rem 1rem; border-left: .4rem solid; }
.skcalib-report .verdict p:first-child { font-size: 1.15rem; font-weight: 600; }
.skcalib-report .good { border-color: #1a7f37; background: #e9f6ec; }
.skcalib-report .open { border-color: #9a6700; background: #fff6dc; }
.skcalib-report .bad { border-color: #c1121f; background: #fdebec; }
.skcalib-report .note { color: #555; font-size: .9rem; }
.skcalib-report .scroll { overflow-x: auto; margin: .6rem 0; }
.skcalib-report table { border-collapse: collapse; width: 100%; font-size: .9rem; }
.skcalib-report th, .skcalib-report td { padding: .25rem .4rem; border-bottom: 1px solid #ddd;
  text-align: right; vertical-align: top; overflow-wrap: normal; }
.skcalib-report th:first-child, .skcalib-report .prose td { text-align: left;
  overflow-wrap: anywhere; min-width: 5.5rem; }
.skcalib-report tbody th { font-weight: 400; }
.skcalib-report td small { display: block; color: #444; }
.skcalib-report .dense { font-size: .68rem; }
.skcalib-report .dense th, .skcalib-report .dense td { padding: .15rem; min-width: 1rem; }
.skcalib-report img { max-width: 100%; height: auto; }
.skcalib-report tr, .skcalib-report img, .skcalib-report .verdict { break-inside: avoid; }
@media (max-width: 30rem) { .skcalib-report table:not(.dense) { font-size: .8rem; } }
@media print { .skcalib-report { padding: 0; font-size: 10.5pt; }
  .skcalib-report .scroll { overflow: visible; } }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Markup(str):
    """Text that is already HTML."""


def tag(name: str, *children: Any, **attributes: str) -> Markup:
    """An element. Children that are not `Markup` are text; `kind` is the class."""
    pairs = (("class" if key == "kind" else key, value) for key, value in attributes.items())
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in pairs if value)
    inside = "".join(c if isinstance(c, Markup) else escape(str(c), quote=False) for c in children)
    return Markup(f"<{opening}>" if name == "img" else f"<{opening}>{inside}</{name}>\n")


def heading(within: str | None) -> str:
    """What a table calls the subgroups."""
    return "Subgroup" if within == UNNAMED else str(within)


def paragraphs(texts: Iterable[str], kind: str = "") -> list[Markup]:
    """One for each text."""
    return [tag("p", text, kind=kind) for text in texts]


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]], kind: str = "") -> Markup:
    """A table whose first column names the rows. A cell that is `Markup` must be a whole `td`."""

    def row(name: Any, *cells: Any) -> Markup:
        entries = (cell if isinstance(cell, Markup) else tag("td", cell) for cell in cells)
        return tag("tr", tag("th", name, scope="row"), *entries)

    head = [tag("thead", tag("tr", *(tag("th", name, scope="col") for name in header)))]
    body = tag("tbody", *(row(*cells) for cells in rows))
    return tag("div", tag("table", *head * bool(header), body, kind=kind), kind="scroll")


def picture(display: Any, inches: tuple[float, float], description: str) -> Markup:
    """A display as an image, drawn apart from pyplot so that no window or notebook shows it."""
    figure = require("matplotlib.figure", "plot").Figure(inches, layout="constrained")
    display.plot(figure.subplots())
    figure.savefig(file := BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    source = f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"
    return tag("img", src=source, alt=description)


def fragment(*children: Markup) -> Markup:
    """The report's element, with its style."""
    return tag("div", tag("style", Markup(_STYLE)), *children, kind="skcalib-report")


def document(title: str, body: str) -> str:
    """A whole page around a `fragment`. Its policy forbids scripts and outside requests."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'{tag("title", title)}</head>\n<body style="margin: 0">\n{body}</body>\n</html>\n'
    )

"""Steps laid out for a terminal."""

from __future__ import annotations

import io

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nanonet.text import for_console

from .excerpt import Excerpt
from .layout import Document, Layout
from .typeset import TEXT

COLOURS = {"forward": "blue", "cost": "magenta", "backward": "red", "update": "green"}


def styled(words: str, style: str = "") -> Text:
    """Spelled for the console before it is measured, so that columns line up in ASCII too."""
    return Text(for_console(words), style, overflow="fold")


def worked_step(layout: Layout, count: int) -> RenderableType:
    step, colour = layout.step, COLOURS[layout.step.phase]
    title = f"Step {layout.number} of {count}, {step.phase}. {step.title}"
    parts: list[RenderableType] = [styled(step.why), ""]
    if step.headline:
        parts += [styled(step.headline.text, f"bold {colour}"), ""]
    for line in layout.lines:
        parts.append(styled(line.formula.text, "bold"))
        worked = [styled(working.formula.text) for working in line.workings]
        parts += [Padding(Group(*worked), (0, 0, 1, 4))]
    arrays = [_array(each) for each in layout.operands]
    parts.append(Columns([*arrays, _array(layout.result, colour)], padding=(1, 4)))
    return Group(styled(title, f"bold {colour}"), Padding(Group(*parts), (0, 0, 0, 2)))


def _question(layout: Layout) -> RenderableType:
    lines = [line.formula.text for line in layout.lines]
    lines += ["", f"{TEXT.symbol(layout.step.result.symbol)} ="]
    lines += ["  ______" * len(row) for row in layout.result.rows]
    body = Padding(Group(*map(styled, lines)), (0, 0, 0, 4))
    return Group(styled(f"{layout.number}. {layout.step.title}"), body)


def _array(excerpt: Excerpt, colour: str = "") -> RenderableType:
    symbol = TEXT.symbol(excerpt.quantity.symbol)
    grid = Table.grid(padding=(0, 2))
    numbered = not excerpt.whole and len(excerpt.rows) > 1
    for _ in range(numbered + len(excerpt.column_names)):
        grid.add_column(justify="right", overflow="fold")
    if excerpt.headed:
        names = [""] * numbered + excerpt.column_names
        grid.add_row(*(styled(name, "dim") for name in names))
    for name, row in zip(excerpt.row_names, excerpt.rows, strict=True):
        cells = [styled(cell.text, "underline" if cell.used else "") for cell in row]
        grid.add_row(*[styled(name, "dim")] * numbered, *cells, style=colour)
    heading = f"{symbol}  ({excerpt.shape})" if excerpt.shape else symbol
    notes = [styled(excerpt.note, "dim")] if excerpt.note else []
    return Group(styled(heading, f"bold {colour}"), grid, *notes)


def as_text(document: Document) -> str:
    """Plain text that `print` can write, whatever the encoding of the standard output."""
    page = io.StringIO()
    console = Console(file=page, width=100, color_system=None, force_jupyter=False)
    for sentence in document.introduction:
        console.print(styled(sentence))
    if document.given:
        console.print("", Columns(map(_array, document.given), padding=(1, 4)))
    for layout in document.layouts:
        count = len(document.layouts)
        console.print("", _question(layout) if document.given else worked_step(layout, count))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())

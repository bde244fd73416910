"""Steps laid out for a terminal."""

from __future__ import annotations

import io

from rich.columns import Columns
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from .escaping import ascii_text
from .excerpt import Excerpt
from .layout import Document, Layout
from .typeset import TEXT

COLOURS = {"forward": "blue", "cost": "magenta", "backward": "red", "update": "green"}


class Screen:
    """Lays out steps in the characters that `console` can show."""

    def __init__(self, console: Console) -> None:
        self.ascii_only = console.options.ascii_only

    def text(self, words: str, style: str = "") -> Text:
        return Text(ascii_text(words) if self.ascii_only else words, style, overflow="fold")

    def step(self, layout: Layout, count: int) -> RenderableType:
        step, colour = layout.step, COLOURS[layout.step.phase]
        title = f"Step {layout.number} of {count}, {step.phase}. {step.title}"
        parts: list[RenderableType] = [self.text(step.why), ""]
        if step.headline:
            parts += [self.text(step.headline.text, f"bold {colour}"), ""]
        for line in layout.lines:
            parts.append(self.text(line.formula.text, "bold"))
            worked = [self.text(working.formula.text) for working in line.workings]
            parts += [Padding(Group(*worked), (0, 0, 1, 4))]
        arrays = [self.array(each) for each in layout.operands]
        parts.append(Columns([*arrays, self.array(layout.result, colour)], padding=(1, 4)))
        return Group(self.text(title, f"bold {colour}"), Padding(Group(*parts), (0, 0, 0, 2)))

    def question(self, layout: Layout) -> RenderableType:
        lines = [line.formula.text for line in layout.lines]
        lines += ["", f"{TEXT.symbol(layout.step.result.symbol)} ="]
        lines += ["  ______" * len(row) for row in layout.result.rows]
        body = Padding(Group(*map(self.text, lines)), (0, 0, 0, 4))
        return Group(self.text(f"{layout.number}. {layout.step.title}"), body)

    def array(self, excerpt: Excerpt, colour: str = "") -> RenderableType:
        symbol = TEXT.symbol(excerpt.quantity.symbol)
        grid = Table.grid(padding=(0, 2))
        numbered = not excerpt.whole and len(excerpt.rows) > 1
        for _ in range(numbered + len(excerpt.column_names)):
            grid.add_column(justify="right", overflow="fold")
        if excerpt.headed:
            names = [""] * numbered + excerpt.column_names
            grid.add_row(*(self.text(name, "dim") for name in names))
        for name, row in zip(excerpt.row_names, excerpt.rows, strict=True):
            cells = [self.text(cell.text, "underline" if cell.used else "") for cell in row]
            grid.add_row(*[self.text(name, "dim")] * numbered, *cells, style=colour)
        heading = f"{symbol}  ({excerpt.shape})" if excerpt.shape else symbol
        notes = [self.text(excerpt.note, "dim")] if excerpt.note else []
        return Group(self.text(heading, f"bold {colour}"), grid, *notes)


def as_text(document: Document) -> str:
    """Plain text that `print` can write, whatever the encoding of the standard output."""
    screen, page = Screen(Console()), io.StringIO()
    console = Console(file=page, width=100, color_system=None, force_jupyter=False)
    for sentence in document.introduction:
        console.print(screen.text(sentence))
    if document.given:
        console.print("", Columns(map(screen.array, document.given), padding=(1, 4)))
    for layout in document.layouts:
        count = len(document.layouts)
        console.print("", screen.question(layout) if document.given else screen.step(layout, count))
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())

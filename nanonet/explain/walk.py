"""One step at a time in a terminal, forward and back by key."""

import re
import sys

import click
from rich.console import Console, Group
from rich.segment import SegmentLines

from .layout import Document
from .terminal import as_text, styled, worked_step

# An arrow comes as an escape sequence, or on Windows as a pair of characters.
KEY = re.compile(r"\x1b[\[O].|[\x00\xe0].|.", re.DOTALL)


def _arrow(letter: str, windows: str) -> list[str]:
    return [f"\x1b[{letter}", f"\x1bO{letter}", f"\x00{windows}", f"\xe0{windows}"]


NEXT, BACK = [*_arrow("C", "M"), "n", " ", "\r", "\n"], [*_arrow("D", "K"), "p"]
DOWN, UP = [*_arrow("B", "P"), "j"], [*_arrow("A", "H"), "k"]
LEAVE = ["q", "\x1b", ""]


def walk(document: Document) -> None:
    console = Console()
    if not (console.is_terminal and sys.stdin.isatty()):  # there is nobody to press a key
        print(as_text(document))
        return
    layouts, at, scrolled = document.layouts, 0, 0
    with console.screen() as display:
        while True:
            opening = map(styled, [*document.introduction, ""] if at == 0 else [])
            lines = console.render_lines(Group(*opening, worked_step(layouts[at], len(layouts))))
            room = max(console.height - 1, 1)
            scrolled = max(min(scrolled, len(lines) - room), 0)
            shown = (lines[scrolled:] + [[]] * room)[:room]
            keys = " right: next   left: back   q: quit "
            keys += "  up, down: scroll " * (len(lines) > room)
            display.update(SegmentLines(shown, new_lines=True), styled(keys, "reverse"))
            try:
                pressed = KEY.findall(click.getchar()) or [""]
            except (KeyboardInterrupt, EOFError):
                return
            for key in pressed:
                if key in LEAVE:
                    return
                if move := (key in NEXT) - (key in BACK):
                    at, scrolled = min(max(at + move, 0), len(layouts) - 1), 0
                scrolled += 3 * ((key in DOWN) - (key in UP))

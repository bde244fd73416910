"""Options that several commands share."""

import functools
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from nanonet.data.readers.options import Options

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
force = click.option("--force", is_flag=True, help="Replace files that exist.")
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Decides every random draw. Default: 0.",
)


def whole_numbers(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    """Reads 64,32 or 64x32."""
    parts = [] if text is None else text.lower().replace("x", ",").split(",")
    if not all(part.strip().isdecimal() and int(part) > 0 for part in parts):
        raise click.BadParameter(f"expected whole numbers above 0, such as 64,32; got {text!r}.")
    return tuple(map(int, parts))


def _sides(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    sides = whole_numbers(context, option, text)
    return sides * 2 if len(sides) == 1 else sides


size = click.option(
    "--size", metavar="SIDE|HxW", callback=_sides, help="Stretch images to this size."
)


def require_suffix(out: Path, suffix: str) -> None:
    """Or a name could promise another format than the file has."""
    if out.suffix.lower() != suffix:
        raise click.UsageError(f"--out must be a file name that ends in {suffix}; got {out}.")


def refuse_for_images(data: Path, flags: "Flags", columns: object = None) -> None:
    if columns or flags != Flags():
        raise click.UsageError(f"{data} is read as images, which have no columns or cells.")


class Flags(Options):
    """A reader's options, which its messages name as they are typed in a shell."""

    def spell(self, name: str, value: object) -> str:
        if isinstance(value, bool):
            return f"--{name}" if value else f"--no-{name}"
        return f"--{name} {shlex.quote(str(value[0] if isinstance(value, list) else value))}"


_READING: dict[str, dict[str, Any]] = {
    "--header/--no-header": {"default": None, "help": "Whether the first row holds names."},
    "--separator": {"metavar": "SIGN", "help": "Between cells: one character, 'tab' or 'space'."},
    "--decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark."},
    "--encoding": {"default": "utf-8", "metavar": "NAME", "help": "Of the text. Default: utf-8."},
    "--sheet": {"metavar": "NAME", "help": "The sheet of an .xlsx workbook."},
    "--skip": {"metavar": "LINES", "callback": whole_numbers, "help": "Leave out lines: 1,2,90."},
    "--pad": {"is_flag": True, "help": "Let rows end early, their last cells missing."},
    "--missing": {"multiple": True, "metavar": "TEXT", "help": "Also means a gap. Repeatable."},
    "--numbers": {
        "multiple": True,
        "metavar": "COL",
        "help": "Keep as numbers; other cells count as missing. Repeatable.",
    },
}
_CHOOSING: dict[str, dict[str, Any]] = {
    "--categories": {"multiple": True, "metavar": "COL", "help": "Keep as categories. Repeatable."},
    "--drop": {"multiple": True, "metavar": "COL", "help": "Leave out. Repeatable."},
}


def table(chooses_columns: bool = False) -> Callable[[Command], Command]:
    """Adds the reader's options to a command, which gets them together as `flags`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**given: Any) -> None:
            signs = {"tab": "\t", "\\t": "\t", "space": " "}
            given["separator"] = signs.get(given["separator"], given["separator"])
            names = given.keys() & Flags.__dataclass_fields__.keys()
            flags = Flags(**{name: given.pop(name) for name in names})
            command(**given, flags=flags)

        options = _READING | (_CHOOSING if chooses_columns else {})
        for name, settings in reversed(options.items()):
            click.option(name, **settings)(gathered)
        return gathered

    return decorate

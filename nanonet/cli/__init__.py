"""The `nanonet` command. See docs/command.md."""

import io
import sys
import warnings
from collections.abc import Sequence

import click

import nanonet

from .augment import augment
from .output import tell
from .train import train
from .use import evaluate, explain, export, predict


@click.group(
    commands=[train, predict, evaluate, explain, export, augment],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    invoke_without_command=True,
)
@click.version_option(nanonet.__version__, prog_name="nanonet")
@click.pass_context
def command(context: click.Context) -> None:
    """Train a neural network on a table or a folder of images, and use it.

    \b
      nanonet train passengers.csv --target Survived --out model.npz
      nanonet predict model.npz new.csv > answers.csv
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and give its exit status. Whatever fails is told in one line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # As the readers expect of a file. A path keeps its bytes, whatever the locale.
        # Under PYTHONUNBUFFERED, writing through would cost a system call for each row of CSV.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", write_through=False)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell(str(message))
            return int(command.main(arguments, "nanonet", standalone_mode=False) or 0)
    except click.Abort:
        return _fail("interrupted", 130)
    except click.UsageError as error:
        return _fail(error.format_message(), 2)
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error), 1)
    except Exception as error:
        return _fail(str(error) or type(error).__name__, 1)


def _fail(message: str, status: int) -> int:
    tell("error: " + " ".join(message.splitlines()))
    return status

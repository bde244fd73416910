import contextlib
import os
import sys
from pathlib import Path

import click
import pytest

from tests.explain import cases

ROOT = Path(__file__).parents[2]


@contextlib.contextmanager
def terminal(encoding, rows=50):
    pexpect = pytest.importorskip("pexpect")
    if not hasattr(pexpect, "spawn"):
        pytest.skip("This system has no pseudo-terminals.")
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": encoding}
    environment = {k: v for k, v in environment.items() if k not in ("LINES", "COLUMNS")}
    arguments = ["-m", "examples.backprop_steps", "--walk"]
    with pexpect.spawn(
        sys.executable,
        arguments,
        cwd=ROOT,
        env=environment,
        encoding=encoding,
        dimensions=(rows, 90),
    ) as child:

        def press(keys, then):
            child.waitnoecho()  # it is now waiting for a key
            child.send(keys)
            child.expect_exact(then)

        child.expect_exact("Step 1 of 16")
        yield press
        press("q", "\x1b[?1049l")  # the screen is given back
        child.expect(pexpect.EOF)
    assert child.exitstatus == 0


def test_the_arrows_go_forward_and_back_in_a_real_terminal():
    with terminal("utf-8") as press:
        press("\x1b[D", "Step 1 of 16")
        press("\x1b[C", "Step 2 of 16")
        press("n" * 7, "δ¹ = ((w²)ᵀ δ²) ⊙ φ′(z¹)")
        press("\x1b[D", "Step 8 of 16")
        press(" " * 20, "Step 16 of 16")


def test_a_short_terminal_with_only_ascii_scrolls():
    with terminal("ascii", rows=8) as press:
        press("\x1b[B" * 2, "z^1[1] = 0.25 * 0.05 + 0.3 * 0.1 + 0.35 = 0.3925")


def test_the_arrows_of_windows_work(monkeypatch, capsys):
    keys = iter(["\xe0M", "\x00M", "\xe0K", "q"])
    monkeypatch.setattr(click, "getchar", lambda: next(keys))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")
    cases.mazur().walk()
    assert [screen[0] for screen in capsys.readouterr().out.split("Step ")[1:]] == list("1232")


def test_with_no_terminal_it_prints_everything(capsys):
    (explanation := cases.mazur()).walk()
    assert capsys.readouterr().out == f"{explanation}\n"

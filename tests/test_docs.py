"""The code on each page runs and prints what the page shows, and a Git host can show the page."""

import contextlib
import io
import re
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests import stand_in
from tests.mpiexec import mpiexec

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
GPU, MPI = "docs/gpu.md", "docs/mpi.md"
# Code, and the output if it stands directly below. `<!-- roughly -->` between the two marks output
# whose numbers hang on rounding, such as those of a long training, and so differ between machines.
BLOCK = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n(?P<roughly><!-- roughly -->\n)?```text\n(?P<output>.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)
MATHEMATICS = re.compile(r"\$[^$\n]+\$")


def words(text, roughly):
    return (re.sub(r"-?\d[\d.e+-]*|[][]", " ", text) if roughly else text).split()


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(PAGES[p]) and p != MPI])
def test_the_code_runs_and_prints_what_is_shown(page, tmp_path, monkeypatch):
    """In order, in one namespace, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = PAGES[page], {"__name__": "__main__"}
    with stand_in.installed() if page == GPU else contextlib.nullcontext():
        for block in BLOCK.finditer(text):
            padding = "\n" * text.count("\n", 0, block.start("code"))  # for the page's own lines
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(padding + block["code"], ROOT / page, "exec"), namespace)
            if shown := block["output"]:
                assert words(printed.getvalue(), block["roughly"]) == words(shown, block["roughly"])


@pytest.mark.needs("mpi4py")
def test_the_code_for_mpi_runs_on_two_ranks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    job = mpiexec(2, "-c", "\n".join(block["code"] for block in BLOCK.finditer(PAGES[MPI])))
    assert job.returncode == 0, job.stderr
    assert {path.name for path in tmp_path.iterdir()} == {"model.npz", "run.npz"}


@pytest.mark.parametrize("page", PAGES)
def test_no_python_escapes_those_tests_and_a_git_host_can_show_the_page(page):
    for token in MarkdownIt("commonmark").enable("table").parse(PAGES[page]):
        if token.type == "fence":
            assert token.info in ("python", "text", "sh", "math", "cpp", "json")
            assert token.level == 0
        parts = token.children or []
        # A host reads Markdown first, in which \, is a comma and a pair of _ is emphasis.
        prose = [part.content for part in parts if part.type == "text"]
        written = MATHEMATICS.findall(re.sub("`.*?`", "", token.content)) if parts else []
        assert [found for each in prose for found in MATHEMATICS.findall(each)] == written
        for part in parts:
            link = (part.attrGet("href") or part.attrGet("src") or "").partition("#")[0]
            assert "://" in link or ((ROOT / page).parent / link).exists(), link


def test_the_readme_lists_every_page():
    pages = [page for page in PAGES if page.count("/") == 1]
    assert [page for page in pages if f"]({page}) |" not in PAGES["README.md"]] == []


def test_every_example_is_run_by_a_test():
    tests = "".join(each.read_text("utf-8") for each in (ROOT / "tests" / "examples").glob("*.py"))
    run = set(re.findall(r"(\w+)\.(?:main\(|__file__)", tests))
    assert {example.stem for example in (ROOT / "examples").glob("*.py")} <= run

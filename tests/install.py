"""Install nanonet into an empty environment outside the checkout, and use it as a newcomer would.

A wheel or an sdist is built from the working tree. A git URL gives the last commit.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
KINDS = ("wheel", "sdist", "git")
# No way back to the checkout, and a console that knows only ASCII.
ENVIRONMENT = os.environ | {"PYTHONPATH": "", "PYTHONIOENCODING": "ascii"}


def run(*command, folder):
    result = subprocess.run(
        command,
        cwd=folder,
        env=ENVIRONMENT,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def build(folder):
    """The sdist, and the wheel made from it. Each must hold the files that it should."""
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT, folder=folder)
    (wheel,), (sdist,) = folder.glob("*.whl"), folder.glob("*.tar.gz")
    listed = run("git", "ls-files", "-z", "-co", "--exclude-standard", folder=ROOT).split("\0")
    source = {name for name in listed if (ROOT / name).is_file() and not name.startswith(".")}
    with zipfile.ZipFile(wheel) as file:
        compare(wheel, file.namelist(), {name for name in source if name.startswith("nanonet/")})
    with tarfile.open(sdist) as file:
        compare(sdist, [each.name.partition("/")[2] for each in file if each.isfile()], source)
    return {"wheel": wheel, "sdist": sdist}


def compare(package, names, expected):
    found = {name for name in names if not re.search(r"\.(dist|egg)-info/|^PKG-INFO$", name)}
    if found != expected:
        sys.exit(f"{package.name} lacks {expected - found or None}; has {found - expected or None}")
    print(f"{package.name}: {len(found)} files, {package.stat().st_size >> 10:,} KiB", flush=True)


def install_and_use(source, folder):
    venv.create(folder / "venv", with_pip=True)
    scripts = folder / "venv" / ("Scripts" if os.name == "nt" else "bin")
    python, command = scripts / "python", scripts / "nanonet"
    run(python, "-m", "pip", "install", source, folder=folder)
    where = run(python, "-c", "import nanonet; print(nanonet.__file__)", folder=folder)
    assert Path(where.strip()).resolve().is_relative_to(folder.resolve()), where

    shutil.copy(ROOT / "examples" / "sonar.py", folder)
    assert "accuracy" in run(python, "sonar.py", "--repeats", "1", folder=folder)
    assert list(folder.glob("output/*.png"))
    assert "∂C/∂w" in run(command, "explain", folder=folder)
    run(command, "explain", "--out", "step.html", folder=folder)
    page = (folder / "step.html").read_text("utf-8")
    assert all(part in page for part in ("<style", "<script", "<svg", "<math", "δ"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="+", choices=KINDS)
    kinds = parser.parse_args().kinds
    with tempfile.TemporaryDirectory() as folder:
        sources = {"git": f"git+{ROOT.as_uri()}"} | build(Path(folder))
        for kind in kinds:
            install_and_use(sources[kind], Path(folder, kind))
            print(
                f"{kind}: installed; the sonar job, nanonet explain and its page work", flush=True
            )


if __name__ == "__main__":
    main()

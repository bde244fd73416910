"""The command's defaults beside scikit-learn's MLP, and `read_table` beside `pandas.read_csv`."""

import argparse
import contextlib
import io
import json
import statistics
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import nanonet as nn
from nanonet import cli

TARGETS = {
    "wine.data": "first",
    "winequality-red.csv": "quality",
    "penguins.csv": "species",
    "titanic.csv": "Survived",
}
MEASURES = ("accuracy", "balanced_accuracy")


def ours(path: Path, target: str, seed: int, scratch: Path) -> dict:
    """The command's own report on its held-out fifth."""
    arguments = ["train", str(path), "--target", target, "--seed", str(seed), "--json"]
    arguments += ["--out", str(scratch / "model.npz"), "--force", "--no-plots"]
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as messages,
    ):
        if cli.main(arguments):
            raise SystemExit(messages.getvalue())
    return json.loads(out.getvalue())["held_out"]["metrics"]


def theirs(path: Path, target: str, seed: int) -> dict:
    """`MLPClassifier()` on the same rows and columns, filled, one-hot encoded and standardised."""
    train, test = nn.split(*nn.read_table(path, target, verbose=False), (0.8, 0.2), seed=seed)
    columns = make_column_transformer(
        (SimpleImputer(strategy="median"), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    pipeline = make_pipeline(columns, StandardScaler(), MLPClassifier(random_state=seed))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        answers = pipeline.fit(*train).predict(test.x)
    return {name: getattr(nn.metrics, name)(test.y, answers) for name in (*MEASURES, "recall")}


def compare(folder: Path, splits: int, scratch: Path) -> None:
    print("| Table |" + " nanonet | scikit-learn | Difference |" * len(MEASURES))
    sonar = Path(nn.datasets.__file__).with_name("sonar.all-data")
    for path in [*sorted(folder.iterdir()), sonar]:
        target = TARGETS.get(path.name, "last")
        runs = [(ours(path, target, s, scratch), theirs(path, target, s)) for s in range(splits)]
        row = f"| `{path.name}` |"
        for name in MEASURES:
            a, b = 100 * np.array([[each[name] for each in pair] for pair in runs]).T
            error = np.std(a - b, ddof=1) / np.sqrt(splits)
            row += f" {a.mean():.1f} | {b.mean():.1f} | {np.mean(a - b):+.1f} ± {error:.1f} |"
        recall = np.mean([[each["recall"] for each in pair] for pair in runs], axis=0)
        print(f"{row} recall {recall[0]:.1%} and {recall[1]:.1%}", flush=True)


def made_up(rows: int, kind: str) -> pd.DataFrame:
    """20 columns: all numbers but the label, or with an id, two of categories, and gaps."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, 19)).round(4)).add_prefix("x")
    if kind == "mixed":
        frame = frame.mask(rng.random(frame.shape) < 0.02)
        frame["x0"] = np.arange(rows)
        frame["x1"] = rng.choice(["north", "south", "east", "west"], rows)
        frame["x2"] = rng.choice([f"shop {i}" for i in range(200)], rows)
    frame.insert(19 if kind == "numbers" else 3, "label", rng.choice(["yes", "no"], rows))
    return frame


def time_reading(scratch: Path, repeats: int = 5) -> None:
    """Medians of CPU time, the two readers taking turns."""
    path = scratch / "large.csv"
    readers = (lambda: nn.read_table(path, "label", verbose=False), lambda: pd.read_csv(path))
    print("| Columns | Rows | File | read_table | read_csv | Ratio | Peak memory |")
    for kind in ("numbers", "mixed"):
        for rows in (250_000, 1_000_000):
            made_up(rows, kind).to_csv(path, index=False)
            times = [[cpu_time(read) for read in readers] for _ in range(repeats)]
            a, b = map(statistics.median, zip(*times, strict=True))
            tracemalloc.start()
            readers[0]()
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            print(
                f"| {kind} | {rows:,} | {path.stat().st_size / 1e6:.0f} MB | {a:.2f} s | {b:.2f} s "
                f"| {a / b:.2f} | {peak / 1e6:.0f} MB |",
                flush=True,
            )


def cpu_time(function) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="of tables; without it, time reading")
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.folder:
            compare(options.folder, options.splits, Path(scratch))
        else:
            time_reading(Path(scratch))


if __name__ == "__main__":
    main()

"""The sonar example's tuned recipe against scikit-learn, on the same folds."""

import argparse
import runpy
from pathlib import Path

import numpy as np
from sklearn.model_selection import cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

import nanonet as nn

EXAMPLE = Path(__file__).parents[1] / "examples" / "sonar.py"
FOLDS = 13
TUNED = "nanonet, train_tuned"


def rivals(seed):
    mlp = MLPClassifier(max_iter=1000, random_state=seed)  # its default 200 stops unconverged
    return {
        "MLP, standardised": make_pipeline(StandardScaler(), mlp),
        "RBF SVM, standardised": make_pipeline(StandardScaler(), SVC(C=10)),
        "RBF SVM, roots, standardised": make_pipeline(
            FunctionTransformer(np.sqrt), StandardScaler(), SVC(C=10)
        ),
    }


def accuracies(train_tuned, x, y, seed):
    """Each method's accuracy over one set of folds."""
    scores = nn.cross_validate(train_tuned, x, y, FOLDS, seed=seed)
    return {TUNED: scores["accuracy"].mean()} | {
        name: cross_val_score(rival, x, y, cv=scores.folds).mean()
        for name, rival in rivals(seed).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="the first fold seed")
    parser.add_argument("--repeats", type=int, default=10, help="how many fold seeds")
    options = parser.parse_args()
    if options.repeats < 2 or options.seed < 0:
        parser.error("--repeats must be at least 2, and --seed at least 0")
    train_tuned = runpy.run_path(str(EXAMPLE))["train_tuned"]
    x, y = nn.datasets.sonar()
    seeds = range(options.seed, options.seed + options.repeats)
    repeats = [accuracies(train_tuned, x, y, seed) for seed in seeds]
    percent = {name: 100 * np.array([each[name] for each in repeats]) for name in repeats[0]}

    print(f"Accuracy, %, over {FOLDS} folds. Fold seeds {seeds[0]} to {seeds[-1]}.")
    print(f"{'':30}mean   std   nanonet's lead +- std   won/tied/lost")
    for name, values in percent.items():
        line = f"{name:30}{values.mean():4.1f}  {values.std(ddof=1):4.1f}"
        if name != TUNED:
            lead = (percent[TUNED] - values).round(6)
            record = "/".join(str(np.sum(np.sign(lead) == sign)) for sign in (1, 0, -1))
            line += f"   {lead.mean():+14.1f} +- {lead.std(ddof=1):.1f}   {record}"
        print(line)


if __name__ == "__main__":
    main()

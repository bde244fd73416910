import subprocess
import sys
from pathlib import Path

import nanonet as nn


def output_of(script):
    """What a fresh interpreter prints."""
    root = Path(nn.__file__).parent.parent
    return subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).strip()


def test_import_loads_only_numpy_and_the_standard_library():
    script = """
import sys, numpy
before = set(sys.modules)
from nanonet import *
print(*{name.partition(".")[0] for name in set(sys.modules) - before})
"""
    assert set(output_of(script).split()) - sys.stdlib_module_names - {"numpy"} == {"nanonet"}


def test_importing_and_training_touch_no_global_state():
    script = """
import os, pickle, random, threading, warnings, numpy as np

def state():
    return {
        "random": random.getstate(),
        "np.random": pickle.dumps(np.random.get_state()),
        "errors": np.geterr(),
        "printing": np.get_printoptions(),
        "threads": threading.active_count(),
    }

before = state()
process = dict(os.environ), list(warnings.filters)
import nanonet as nn
assert process == (dict(os.environ), list(warnings.filters))
model = nn.Model([nn.GaussianNoise(0.1), nn.Dropout(0.5), nn.Dense(2)], nn.CrossEntropy())
model.fit(np.eye(8), [0, 1] * 4, epochs=2, validation=0.25)
print([name for name, value in state().items() if value != before[name]])
"""
    assert output_of(script) == "[]"


def test_every_public_name_exists():
    assert [name for name in nn.__all__ if not hasattr(nn, name)] == []

import importlib.util
import os

import pytest
from hypothesis import HealthCheck, settings

from nanonet.backend import device_module
from tests import stand_in

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
# For a longer search from fresh seeds: pytest --hypothesis-profile=thorough
settings.register_profile(
    "thorough", settings.get_profile("seeded"), derandomize=False, max_examples=300
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--gpu", action="store_true", help="use the real CuPy, not its stand-in")


def pytest_configure(config):
    config.addinivalue_line("markers", "stand_in: makes sense only on the stand-in for CuPy")
    config.addinivalue_line("markers", "needs(module): one of the extras named devices and fast")
    if config.getoption("numprocesses", None):
        # With a test process on every core, OpenBLAS's threads would spin against each other.
        # Unlike OMP_NUM_THREADS, this name leaves nanonet its own worker threads.
        os.environ["GOTO_NUM_THREADS"] = "1"
    if config.getoption("--gpu"):
        os.environ["CUPY_TF32"] = "0"  # it keeps three digits, and the CPU is the yardstick
        try:
            device_module("gpu")
        except RuntimeError as error:
            raise pytest.UsageError(str(error)) from None
        stand_in.real = True


def pytest_runtest_setup(item):
    if stand_in.real and item.get_closest_marker("stand_in"):
        pytest.skip("for the stand-in only")
    for marker in item.iter_markers("needs"):
        if not importlib.util.find_spec(marker.args[0]):
            give_up = pytest.fail if os.environ.get("NANONET_NEEDS_DEVICES") else pytest.skip
            give_up(f"needs {marker.args[0]}: pip install '.[devices,fast]'")


@pytest.fixture
def cupy():
    """The stand-in for CuPy, or with --gpu the real one, where `device="gpu"` will find it."""
    with stand_in.installed() as module:
        yield module

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture
def cupy():
    """The stand-in for CuPy, where `device="gpu"` will find it."""
    with stand_in.installed() as module:
        yield module

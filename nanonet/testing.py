"""Property tests for layers of your own."""

from __future__ import annotations

import copy
import random
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from nanonet import checks
from nanonet.backend import Array, Shape
from nanonet.gradcheck import check_gradients
from nanonet.layers import Layer

__all__ = ["check_layer"]


def check_layer(
    layer: Layer | Callable[..., Layer],
    /,
    shape: Sequence[int | range] = (range(2, 7),),
    *,
    rows: int | range = range(2, 5),
    examples: int = 50,
    seed: int = 0,
    **options: Any,
) -> None:
    """Check the gradients on many random cases. Raise AssertionError with the smallest that fails.

        check_layer(MyPool, shape=(range(3, 7), range(3, 7), 2), stride=range(1, 4))

    Args:
        layer: A layer, or a class or function that makes one from `options`.
        shape: That of one sample. Each size is a number, or a range to draw it from.
        rows: The samples in a batch, likewise.
        examples: How many cases to try.
        seed: Decides the cases.
        options: Keywords for `layer`: a value, or a range or Hypothesis strategy to draw it from.
    """
    try:
        import hypothesis
        from hypothesis import strategies as st
    except ImportError as error:
        raise ImportError("check_layer needs Hypothesis: pip install hypothesis") from error
    if isinstance(layer, Layer) and options:
        raise TypeError(f"To set {min(options)}, pass the class, {type(layer).__name__}, uncalled.")
    if not isinstance(layer, Layer) and not callable(layer):
        raise TypeError(f"check_layer takes a layer or its class; got {layer!r}.")
    if not isinstance(shape, tuple | list) or not shape:
        raise TypeError(f"shape must be a tuple, such as (4,) or (range(1, 7),); got {shape!r}.")
    for size in (rows, *shape):
        checks.whole("A size", min(size, default=0) if isinstance(size, range) else size)

    def strategy(value: Any) -> st.SearchStrategy[Any]:
        if isinstance(value, range):
            return st.sampled_from(value)
        return value if isinstance(value, st.SearchStrategy) else st.just(value)

    cases = st.builds(
        _Case,
        st.fixed_dictionaries({name: strategy(value) for name, value in options.items()}),
        st.tuples(*map(strategy, (rows, *shape))),
        st.sampled_from([True, False]),
        st.sampled_from([1, 0.2, 3]),
        st.integers(0, 999),
    )
    settings = hypothesis.settings(
        max_examples=checks.whole("examples", examples),
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    )

    def fails(case: _Case) -> bool:
        try:
            return not check_gradients(*case.make(layer), training=case.training, seed=case.seed)
        except Exception:
            return True

    try:
        case = hypothesis.find(cases, fails, settings=settings, random=random.Random(seed))
    except hypothesis.errors.NoSuchExample:
        return
    try:
        built, x = case.make(layer)
        report = check_gradients(built, x, training=case.training, seed=case.seed)
    except Exception as error:
        message = f"The smallest failing case has {case}. It raises {type(error).__name__}: {error}"
        if isinstance(error, ValueError | IndexError):  # as a shape that does not suit it would
            message += "\nIf it is not meant to take this case, narrow shape=, rows= or an option."
        raise AssertionError(message) from error
    raise AssertionError(f"The smallest failing case has {case}.\nx =\n{x}\n{report}")


class _Case(NamedTuple):
    """The values come from a seed: Hypothesis's own floats favour zeros and ties, all kinks."""

    options: dict[str, Any]
    shape: Shape
    training: bool
    spread: float
    seed: int

    def make(self, source: Layer | Callable[..., Layer]) -> tuple[Layer, Array]:
        made = copy.deepcopy(source) if isinstance(source, Layer) else source(**self.options)
        layer = checks.instance("What check_layer checks", made, Layer, "Dense(10)")
        rng = np.random.default_rng(self.seed)
        layer.build(self.shape[1:], rng)
        # Starting values are often 0 or 1, which would hide a missing term or factor.
        for _, each in layer.walk():
            for name in each.parameter_names:
                values = getattr(each, name)
                values *= rng.uniform(0.5, 1.5, values.shape)
                values += (values == 0) * rng.normal(0, 0.5, values.shape)
        return layer, rng.normal(0, self.spread, self.shape)

    def __str__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"x of shape {self.shape}{options}, training={self.training}"

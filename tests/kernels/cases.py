"""Images and windows for the kernels, and the plain loop that they are all compared with."""

import itertools

import numpy as np
from hypothesis import strategies as st

from nanonet import kernels


def pairs(least, most):
    return st.tuples(st.integers(least, most), st.integers(least, most))


@st.composite
def windows(draw, sizes=pairs(1, 4), strides=pairs(1, 3), dilations=pairs(1, 2), pools=False):  # noqa: B008
    size, stride, dilation = draw(sizes), draw(strides), (1, 1) if pools else draw(dilations)
    numbers = st.tuples(*(st.integers(0, k - 1 if pools else 2) for k in size))
    padding = draw(numbers | st.sampled_from(["same", "valid"]))
    image = []
    for axis in range(2):
        span = (size[axis] - 1) * dilation[axis] + 1
        margin = (
            {"same": span, "valid": 0}[padding]
            if padding in ("same", "valid")
            else 2 * padding[axis]
        )
        image.append(max(span - margin, 1) + draw(st.integers(0, 8)))
    return kernels.window(tuple(image), size, stride, padding, dilation)


def lay_out(array, layout):
    """The same values, read-only, as they might lie in a caller's memory."""
    if layout == "strided":
        array = np.repeat(array, 2, axis=-1)[..., ::2]
    elif layout == "reversed":
        array = array[::-1].copy()[::-1]
    else:
        array = array.copy(order=layout)
    array.flags.writeable = False
    return array


layouts = st.sampled_from(["C", "F", "strided", "reversed"])


def visits(window):
    """(stop, cell, pixel) wherever a cell of the window lies inside the image."""
    for stop, cell in itertools.product(np.ndindex(window.output), np.ndindex(window.size)):
        pixel = tuple(
            stop[i] * window.stride[i] + cell[i] * window.dilation[i] - window.before[i]
            for i in range(2)
        )
        if all(0 <= pixel[i] < window.image[i] for i in range(2)):
            yield stop, cell, pixel

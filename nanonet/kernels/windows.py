"""A window that slides over an image: where it stops, what it sees, and the way back."""

import functools
from typing import NamedTuple, TypeAlias

from nanonet.backend import Array, array_module, empty

from .copying import clear, contiguous, copy_runs, strided

Pair: TypeAlias = tuple[int, int]
Padding: TypeAlias = str | Pair


class Window(NamedTuple):
    """Each field is (vertical, horizontal)."""

    size: Pair
    stride: Pair
    dilation: Pair
    before: Pair  # the padding above and to the left
    image: Pair
    padded: Pair
    output: Pair

    @property
    def cells(self) -> int:
        return self.size[0] * self.size[1]

    @property
    def stops(self) -> int:
        return self.output[0] * self.output[1]

    def interior(self, padded: Array) -> Array:
        (top, left), (height, width) = self.before, self.image
        return padded[:, top : top + height, left : left + width]


@functools.lru_cache(1024)
def window(
    image: Pair, size: Pair, stride: Pair, padding: Padding, dilation: Pair = (1, 1)
) -> Window:
    before, padded, output = [], [], []
    spans = [(k - 1) * d + 1 for k, d in zip(size, dilation, strict=True)]
    for axis, (length, span, step) in enumerate(zip(image, spans, stride, strict=True)):
        if padding == "same":  # ⌈length / step⌉ stops; an odd cell of padding goes at the end
            total = max((length - 1) // step * step + span - length, 0)
        else:
            total = 0 if isinstance(padding, str) else 2 * padding[axis]
        before.append(total // 2)
        padded.append(length + total)
        output.append((length + total - span) // step + 1)
    if min(output) < 1:
        raise ValueError(
            f"its window covers {tuple(spans)}, but the image with its padding is {tuple(padded)}."
        )
    top_left, whole, stops = ((each[0], each[1]) for each in (before, padded, output))
    return Window(size, stride, dilation, top_left, image, whole, stops)


def pad(images: Array, window: Window, fill: float = 0) -> Array:
    """Contiguous images with the window's padding."""
    xp = array_module(images)
    if window.padded == window.image:
        return contiguous(images)
    padded = empty(xp, (len(images), *window.padded, images.shape[3]), images.dtype)
    padded.fill(fill)
    window.interior(padded)[...] = images
    return padded


def cell_view(padded: Array, window: Window) -> Array:
    """view[i, j, n, y, x] is the pixel under cell (i, j) of the window at stop (y, x)."""
    count, height, width, channels = padded.shape
    pixel = channels * padded.itemsize
    row = width * pixel
    (dy, dx), (sy, sx) = window.dilation, window.stride
    shape = (*window.size, count, *window.output, channels)
    strides = (dy * row, dx * pixel, height * row, sy * row, sx * pixel, padded.itemsize)
    return strided(padded, shape, strides)


def gather_cells(images: Array, window: Window, fill: float = 0) -> Array:
    """What each cell of the window sees, as (cells, N, output height, output width, C)."""
    view = cell_view(pad(images, window, fill), window)
    cells = empty(array_module(images), view.shape, images.dtype)
    copy_runs(cells, view)
    return cells.reshape(window.cells, *view.shape[2:])


def scatter_cells(cells: Array, window: Window, images: Array) -> None:
    """The transpose of `gather_cells`: fill `images`, adding where windows overlap."""
    xp = array_module(cells)
    padded = images
    if window.padded != window.image:
        padded = empty(xp, (len(images), *window.padded, images.shape[3]), images.dtype)
    if window.size == window.stride and window.dilation == (1, 1):  # only the edges stay bare
        padded[:, window.output[0] * window.size[0] :] = 0
        padded[:, :, window.output[1] * window.size[1] :] = 0
    else:
        clear(padded)
    view = cell_view(padded, window)
    cells = cells.reshape(view.shape)
    spans = zip(window.size, window.dilation, window.stride, strict=True)
    if all((size - 1) * dilation < stride for size, dilation, stride in spans):
        copy_runs(view, cells)
    else:
        for i in range(window.size[0]):
            for j in range(window.size[1]):
                target = view[i, j]
                target += cells[i, j]
    if padded is not images:
        images[...] = window.interior(padded)

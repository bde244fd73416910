"""Fast array routines, written once for NumPy and CuPy. Images are (N, H, W, C)."""

from .convolution import correlate, correlate_gradients
from .copying import with_channels
from .pooling import max_pool, route_to_winners, spread_over_windows, window_sum
from .products import dot
from .sums import add, channel_dot, channel_sum, row_max, row_sum, sample_sum
from .windows import Padding, Pair, Window, window

__all__ = [
    "Padding",
    "Pair",
    "Window",
    "add",
    "channel_dot",
    "channel_sum",
    "correlate",
    "correlate_gradients",
    "dot",
    "max_pool",
    "route_to_winners",
    "row_max",
    "row_sum",
    "sample_sum",
    "spread_over_windows",
    "window",
    "window_sum",
    "with_channels",
]

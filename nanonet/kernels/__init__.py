"""Fast array routines, written once for NumPy and CuPy. Images are (N, H, W, C)."""

from .channels import channel_dot, channel_sum, with_channels
from .convolution import correlate, correlate_gradients
from .pooling import max_pool, route_to_winners, spread_over_windows, window_sum
from .windows import Padding, Pair, Window, window

__all__ = [
    "Padding",
    "Pair",
    "Window",
    "channel_dot",
    "channel_sum",
    "correlate",
    "correlate_gradients",
    "max_pool",
    "route_to_winners",
    "spread_over_windows",
    "window",
    "window_sum",
    "with_channels",
]

"""Devices, element-wise formulas and worker groups: the only package that names CuPy."""

from .devices import Array, ArrayModule, Shape, array_module, device_module, to_host
from .formulas import elementwise, in_blocks, is_elementwise
from .groups import ALONE, Group
from .workers import Team, available_cores

__all__ = [
    "ALONE",
    "Array",
    "ArrayModule",
    "Group",
    "Shape",
    "Team",
    "array_module",
    "available_cores",
    "device_module",
    "elementwise",
    "in_blocks",
    "is_elementwise",
    "to_host",
]

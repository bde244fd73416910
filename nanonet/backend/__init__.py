"""Devices, element-wise formulas and worker groups: the only package that names CuPy."""

from .devices import Array, ArrayModule, Shape, array_module, device_module, to_host
from .formulas import as_rows, elementwise, formula, is_elementwise, is_large, repeated, write_back
from .groups import ALONE, Group
from .memory import empty
from .workers import Team, available_cores

__all__ = [
    "ALONE",
    "Array",
    "ArrayModule",
    "Group",
    "Shape",
    "Team",
    "array_module",
    "as_rows",
    "available_cores",
    "device_module",
    "elementwise",
    "empty",
    "formula",
    "is_elementwise",
    "is_large",
    "repeated",
    "to_host",
    "write_back",
]

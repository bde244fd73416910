"""Devices, element-wise formulas and worker groups: the only package that names CuPy or MPI."""

from .devices import (
    Array,
    ArrayModule,
    Shape,
    adopt,
    array_module,
    device_module,
    move,
    resident,
    to_host,
)
from .formulas import as_rows, elementwise, formula, is_elementwise, is_large, repeated, write_back
from .groups import ALONE, Group
from .memory import empty
from .ranks import Ranks, mpi
from .workers import Team, available_cores

__all__ = [
    "ALONE",
    "Array",
    "ArrayModule",
    "Group",
    "Ranks",
    "Shape",
    "Team",
    "adopt",
    "array_module",
    "as_rows",
    "available_cores",
    "device_module",
    "elementwise",
    "empty",
    "formula",
    "is_elementwise",
    "is_large",
    "move",
    "mpi",
    "repeated",
    "resident",
    "to_host",
    "write_back",
]

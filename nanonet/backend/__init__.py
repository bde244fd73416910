"""Devices, element-wise formulas and worker groups: the only package that names CuPy or MPI."""

from .cores import available_cores
from .devices import (
    Array,
    ArrayModule,
    Shape,
    adopt,
    array_module,
    device_module,
    move,
    on_cpu,
    resident,
    to_host,
)
from .formulas import InPlace, as_rows, formula, is_large
from .groups import ALONE, CurrentGroup, Group
from .memory import empty
from .ranks import Ranks, mpi
from .replay import Replay
from .symbols import Varying, elementwise, is_elementwise
from .tracking import Tracked, in_one_call, tracked
from .workers import Team, share_out

__all__ = [
    "ALONE",
    "Array",
    "ArrayModule",
    "CurrentGroup",
    "Group",
    "InPlace",
    "Ranks",
    "Replay",
    "Shape",
    "Team",
    "Tracked",
    "Varying",
    "adopt",
    "array_module",
    "as_rows",
    "available_cores",
    "device_module",
    "elementwise",
    "empty",
    "formula",
    "in_one_call",
    "is_elementwise",
    "is_large",
    "move",
    "mpi",
    "on_cpu",
    "resident",
    "share_out",
    "to_host",
    "tracked",
]

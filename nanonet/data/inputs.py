"""Arrays, lists, memory maps and DataFrames as inputs."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from nanonet.backend import Array, ArrayModule, Shape, adopt, array_module, to_host
from nanonet.text import listing

CHUNK = 2**18  # values handled at once, so that memory does not grow with the data
LARGEST = {kind: np.finfo(kind).max for kind in "fd"}


def chunks(count: int, row_size: int) -> Iterator[slice]:
    rows = max(1, CHUNK // row_size)
    return (slice(start, start + rows) for start in range(0, count, rows))


def column_names(table: Any) -> list[str] | None:
    return (
        [str(name) for name in table.columns]
        if hasattr(table, "iloc") and table.ndim == 2
        else None
    )


def match_columns(table: Any, wanted: list[str] | None, name: str) -> Any:
    """A DataFrame's `wanted` columns, in that order. Anything else is taken as it comes."""
    given = column_names(table)
    if given is None or wanted is None or given == wanted:
        return table
    position = {column: i for i, column in enumerate(given)}
    if missing := [column for column in wanted if column not in position]:
        raise ValueError(f"{name} lacks the columns {listing(missing)}; it has {listing(given)}.")
    if len(position) < len(given) or len(set(wanted)) < len(wanted):
        raise ValueError(f"The columns of {name} cannot be matched by name: some names repeat.")
    return table.iloc[:, [position[column] for column in wanted]]


def as_inputs(
    x: Any, dtype: np.dtype[Any], name: str = "x", xp: ArrayModule = np, unread: bool = False
) -> Array:
    """`x` as an array of finite numbers, one row a sample. Arrays are not copied or cast.

    It is on the host, unless it came on the device of `xp`. With `unread`, the caller will look
    for values that are not finite in a plain array, as it reads them.
    """
    if xp is not np and array_module(x := adopt(x)) is xp and _is_sound(x, dtype):
        return x
    columns = column_names(x)
    array = _as_numbers(x, name) if columns is None else _table_numbers(x, name)
    if array.ndim == 0 or array.size == 0:
        raise ValueError(f"{name} must hold samples, one a row; it has shape {array.shape}.")
    if columns or not unread:
        refuse_non_finite(array, dtype, name, columns)
    return array


def _is_sound(x: Array, dtype: np.dtype[Any]) -> bool:
    """A check on the device. If it fails, the checks on the host say why."""
    if x.ndim == 0 or x.size == 0 or x.dtype.kind not in "biuf":
        return False
    pieces = (x[rows] for rows in chunks(len(x), x[0].size))
    return x.dtype.kind != "f" or all((abs(each) <= np.finfo(dtype).max).all() for each in pieces)


def _as_numbers(x: Any, name: str) -> Array:
    if hasattr(x, "mask") and isinstance(x, np.ma.MaskedArray):  # np.ma is slow to import
        x = np.ma.filled(x.astype(np.float64), np.nan)
    try:
        array = to_host(x)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be rows of numbers, all of one length: {error}") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} must hold real numbers; it has {listing(array.ravel()[:3].tolist())}."
        )
    return array


def _table_numbers(table: Any, name: str) -> Array:
    table = table.infer_objects()
    if others := [column for column, dtype in table.dtypes.items() if dtype.kind not in "biuf"]:
        raise ValueError(
            f"These columns of {name} are not numbers: {listing(others)}. To have them encoded, "
            "first fit or build the model on what read_table(frame, target=...) gives."
        )
    single = all(dtype == np.float32 for dtype in table.dtypes)
    # Rows are gathered again and again in training, so they should lie together.
    return np.ascontiguousarray(table.to_numpy(np.float32 if single else float, na_value=np.nan))


def surely_within(array: Array, bound: float) -> bool:
    """True only if no value is NaN or beyond ±`bound`. It is quick, but may give a false alarm."""
    quick = type(array) is np.ndarray and array.flags.c_contiguous and array.dtype.char in "fd"
    return quick and array.dtype.isnative and math.sqrt(np.vdot(array, array)) < bound


def refuse_non_finite(
    array: Array, dtype: np.dtype[Any], name: str, columns: list[str] | None = None, first: int = 0
) -> None:
    """`first` is the number of the array's first row, for the message."""
    largest = LARGEST[dtype.char]
    if surely_within(array, float(largest)) or array.dtype.kind != "f":
        return
    for rows in chunks(len(array), math.prod(array.shape[1:])):
        chunk = array[rows]
        if not -largest <= chunk.min() <= chunk.max() <= largest:  # any NaN fails this too
            usable = np.abs(chunk) <= largest
            row, *place = map(int, np.unravel_index(usable.argmin(), usable.shape))
            value = array[rows.start + row][tuple(place)]
            if len(place) > 1:
                where = f"position {tuple(place)}"
            else:
                where = f"column {columns[place[0]]!r}" if columns else f"column {sum(place)}"
            advice = f"That is too large for {dtype}." if np.isfinite(value) else "Drop or fill it."
            row += first + rows.start
            raise ValueError(f"{name} holds {value} at row {row}, {where}. {advice}")


def refuse_collapse(x: Array, dtype: np.dtype[Any], columns: list[str] | None) -> None:
    """Inputs are cast before they are standardised, which flattens a column like 1.7e9 ± 10."""
    if x.ndim != 2 or np.can_cast(x.dtype, dtype) or dtype == np.float64:
        return
    low, high = (to_host(each).astype(float) for each in (x.min(axis=0), x.max(axis=0)))
    size = np.maximum(np.abs(low), np.abs(high))
    lost = (high - low > 1e-12 * size) & (high - low < 8 * np.spacing(size.astype(dtype)))
    if lost.any():
        i = int(lost.argmax())
        raise ValueError(
            f"Column {repr(columns[i]) if columns else i} of x runs from {float(low[i])!r} to "
            f"{float(high[i])!r}, which {dtype} can barely tell apart. Subtract a typical value "
            'from it or rescale it, or give the model dtype="float64".'
        )


def with_shape(x: Array, shape: Shape, name: str = "x") -> Array:
    """`x` with samples of `shape`. A last axis of length 1 may be there or not."""
    given = x.shape[1:]
    if given == shape:
        return x
    if (*given, 1) == shape or given == (*shape, 1):
        return x.reshape(len(x), *shape)
    advice = ""
    if x.shape == shape:
        advice = " For one sample, pass a batch of one: x[None]."
    elif len(given) == 3 and (*given[1:], given[0]) in (shape, (*shape, 1)):
        advice = " Images are (N, H, W, C): pass x.transpose(0, 2, 3, 1)."
    raise ValueError(
        f"takes samples of shape {shape}, but {name} has shape {x.shape}: "
        f"samples of shape {given}.{advice}"
    )

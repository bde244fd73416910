"""Matrix products."""

import numpy as np

from nanonet.backend import Array, Group, empty, in_one_call, on_cpu, share_out

SMALL = 2**18  # multiply-adds
LARGE = 2**24
LARGE_MATRIX = 2**16  # values


def dot(left: Array, right: Array) -> Array:
    """`left @ right` for two matrices, in whichever way is quickest at their size."""
    (rows, columns), work = (len(left), right.shape[1]), left.size * right.shape[1]
    if work < SMALL or not on_cpu(left) or 1 in left.shape:
        return left.dot(right)  # quicker to start than matmul, and better at outer products
    if right.size >= LARGE_MATRIX and 4 * rows <= columns and right.flags.f_contiguous:
        # BLAS is up to twice as fast with the large matrix on the left, untransposed.
        return dot(right.T, left.T).T.copy()
    out = empty(np, (rows, columns), np.result_type(left.dtype, right.dtype))
    return in_one_call(np.matmul if work < LARGE else _shared, left, right, out=out)


def _shared(left: Array, right: Array, out: Array) -> None:
    def part(group: Group) -> None:
        if out.shape[0] >= out.shape[1]:  # divide the longer side, so that less is read twice
            rows = group.share(out.shape[0])
            np.matmul(left[rows], right, out=out[rows])
        else:
            columns = group.share(out.shape[1])
            np.matmul(left, right[:, columns], out=out[:, columns])

    share_out(part)

"""Matrix products."""

import numpy as np

from nanonet.backend import Array, empty

SMALL = 2**24  # the two sizes multiplied
LARGE = 2**16  # values in a weight matrix


def dot(left: Array, right: Array, out: Array = None) -> Array:
    """`left @ right` for two matrices, in whichever way is quickest at their size.

    The result may be written into `out`, which saves the caller a copy.
    """
    if left.size * right.size < SMALL or type(left) is not np.ndarray or len(right) == 1:
        return left.dot(right)  # quicker to start than matmul, and better at outer products
    if right.size >= LARGE and 4 * len(left) <= right.shape[1] and right.flags.f_contiguous:
        # BLAS is twice as fast with the large matrix on the left, untransposed.
        return np.ascontiguousarray(right.T.dot(left.T).T)
    if out is None:
        out = empty(np, (len(left), right.shape[1]), np.result_type(left, right))
    return np.matmul(left, right, out=out)

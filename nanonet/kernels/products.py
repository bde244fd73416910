"""Matrix products."""

import numpy as np

from nanonet.backend import Array, empty

LARGE = 2**16  # values in a weight matrix


def dot(left: Array, right: Array) -> Array:
    """`left @ right` for two matrices, in whichever way is quickest at their size."""
    if (right.size < LARGE and len(left) * right.shape[1] < LARGE) or type(left) is not np.ndarray:
        return left.dot(right)
    if 1 < 4 * len(left) <= right.shape[1] and right.flags.f_contiguous:
        # BLAS is twice as fast with the large matrix on the left, untransposed.
        return np.ascontiguousarray(right.T.dot(left.T).T)
    if len(right) == 1:
        return left.dot(right)  # matmul would not use BLAS
    result = empty(np, (len(left), right.shape[1]), np.result_type(left, right))
    return np.matmul(left, right, out=result)

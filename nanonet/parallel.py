"""How a batch is divided: among workers, and into blocks that stay in the cache."""

import itertools

from nanonet.backend import Team, available_cores
from nanonet.network import Network

BLOCK_VALUES = 2**20  # in the widest array of a block of rows
VALUES_PER_WORKER = 2**16  # with less in that array, threads mostly wait for each other
PRODUCTS_PER_WORKER = 2**23  # unless there are so many multiply-adds
REUSE = 120  # multiply-adds a weight
LARGE_THETA = 2**19
GPU_SCALE = 2**6  # a GPU wants a few large pieces of work, not many small ones


def batching(network: Network) -> str:
    """The strictest `batching` among the layers."""
    kinds = {layer.batching for layer in network.layers}
    return next(kind for kind in ("whole", "group", "rows") if kind in kinds)


def worker_count(network: Network, rows: int, requested: int | None = None) -> int:
    """How many threads should share a batch of so many rows."""
    if network.device != "cpu" or batching(network) == "whole":
        return 1
    if requested is not None:
        return requested
    values, products = rows * network.width, rows * network.multiply_adds
    enough = max(values // VALUES_PER_WORKER, products // PRODUCTS_PER_WORKER)
    # Each worker makes a whole gradient, which does not pay where there is little else to do.
    if enough < 2 or max(values, products // REUSE) < network.theta.size:
        return 1
    return min(available_cores(), enough, rows)


def training_team(network: Network, rows: int, requested: int | None = None) -> Team:
    """A lone worker on large dense layers gets threads for the update. BLAS then has one."""
    dense = network.multiply_adds <= 2 * network.theta.size
    large = network.device == "cpu" and dense and network.theta.size >= LARGE_THETA
    threads = (requested or available_cores()) if large else 1
    return Team(worker_count(network, rows, requested), threads)


def scale(network: Network) -> int:
    """How many times larger than on a CPU a piece of work should be."""
    return 1 if network.device == "cpu" else GPU_SCALE


def block_rows(network: Network, training: bool = False) -> int:
    """How many rows go through the network at once, when they need not all."""
    # Fewer and larger blocks, where each reads a large matrix or adds a whole gradient.
    heavy = training or network.largest_parameter >= BLOCK_VALUES // 2
    values = BLOCK_VALUES if heavy else BLOCK_VALUES // 2
    return max(values * scale(network) // network.width, 1)


def is_one_piece(network: Network, rows: int) -> bool:
    return rows <= block_rows(network) and worker_count(network, rows) == 1


def blocks(rows: slice, size: int) -> list[slice]:
    """`rows` in equal blocks of at most `size`."""
    length = rows.stop - rows.start
    count = -(-length // size)
    edges = [rows.start + length * i // max(count, 1) for i in range(count + 1)]
    return [slice(start, stop) for start, stop in itertools.pairwise(edges)]


def out_of_memory(network: Network, rows: int) -> MemoryError:
    return MemoryError(
        f"The {network.device.upper()} ran out of memory on a batch of {rows} rows. "
        "Use a smaller batch_size."
    )

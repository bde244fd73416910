"""Random numbers that are a function of their position.

A generator's stream depends on who drew before. A hash of (key, index) does not, so any worker
on any device can compute its own rows of a dropout mask and get the same values.
"""

from __future__ import annotations

import enum
import hashlib

import numpy as np

from .devices import Array, ArrayModule


class Purpose(enum.IntEnum):
    """Each use of a seed has its own stream. The values are part of the file format."""

    WEIGHTS = 0
    HOLD_OUT = 1
    SHUFFLE = 2
    AUGMENT = 3


def generator(seed: int, purpose: Purpose, epoch: int = 0, *place: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, epoch, *place)))


def uniform(xp: ArrayModule, key: tuple[int, ...], start: int, count: int) -> Array:
    """Entries `start` to `start + count` of the stream `key`: float32, strictly inside (0, 1)."""
    digest = hashlib.blake2s(repr(key).encode(), digest_size=12).digest()
    bits = xp.arange(start, start + count, dtype=np.uint32)
    for word in np.frombuffer(digest, "<u4"):
        bits ^= word
        bits *= _ODD  # carries low bits upward ...
        bits ^= bits >> _HALF  # ... and this brings high bits down
    bits *= _ODD
    return ((bits >> _SPARE).astype(np.float32) + 0.5) * 2.0**-23


_ODD, _HALF, _SPARE = np.uint32(0x9E3779B1), np.uint32(16), np.uint32(9)

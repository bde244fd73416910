"""A worker's pass through the network. One that keeps recurring is recorded, then replayed."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

from nanonet.backend import Array, Replay, tracked
from nanonet.layers import Run
from nanonet.network import Network
from nanonet.settings import is_built_in

MOST_REPLAYS = 16


class Pass:
    """A subclass writes `work`. One thread may use it at a time.

    A pass is recorded when its shapes have come `patience` times; with None, never.
    Only nanonet's own code is replayed. A user's layer or loss may print, count or draw numbers,
    so with one of those in the network every pass runs in full.
    """

    def __init__(self, network: Network, run: Run, patience: int | None) -> None:
        self.network, self.run, self._patience = network, run, patience
        self._reset()

    def work(self, network: Network, variant: Any, /, *arrays: Array) -> Array:
        """Besides arrays, the result may depend only on `variant` and the layers' settings."""
        raise NotImplementedError

    def perform(self, variant: Hashable, arrays: tuple[Array, ...]) -> Array:
        key = variant, len(arrays[0])
        if key in self._replays:
            return self._replays[key].run(arrays)
        network, arrays = self.network, tuple(map(self.network.as_batch, arrays))
        self._seen[key] += 1
        room = len(self._replays) < MOST_REPLAYS
        if self._seen[key] != self._patience or not room or not self._can_replay():
            return self.work(network, variant, *arrays).copy()  # it may be a view of the input
        replay = self._replays[key] = Replay(
            lambda *given: self.work(network.twin(tracked), variant, *given),
            arrays,
            beside=self._replays.values(),
        )
        return replay.run(arrays)

    def refresh(self) -> None:
        """Call this whenever a setting may have changed, such as a layer's rate."""
        try:
            if self._settings == self._settings_then:
                return
        except ValueError:  # one array was put in place of another
            pass
        self._reset()

    def _reset(self) -> None:
        self._seen: Counter[Hashable] = Counter()
        self._replays: dict[Hashable, Replay] = {}
        parts = [*self.network.layers, self.network.loss]
        self._settings = [vars(each) for each in (*parts, *{type(part) for part in parts})]
        self._settings_then = [dict(each) for each in self._settings]

    def _can_replay(self) -> bool:
        network = self.network
        code = [type(network.loss), network.loss.gradient]
        code += [
            each
            for layer in network.layers
            for each in (type(layer), layer.forward, layer.backward)
        ]
        return network.device == "cpu" and all(map(is_built_in, code))

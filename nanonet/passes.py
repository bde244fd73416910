"""A worker's pass through the network. One that keeps recurring is recorded, then replayed."""

from collections import Counter
from collections.abc import Hashable
from typing import Any, Self

from nanonet.backend import Array, Replay, tracked
from nanonet.layers import Run
from nanonet.network import Network
from nanonet.settings import is_as_shipped

RECORD_AT = 8  # recording a pass takes about as long as so many spend in Python
MOST_REPLAYS = 16
MOST_KEPT = 2**27  # bytes that a pass may hold between calls
LARGE_INPUT = 2**18  # values


class Pass:
    """A subclass writes `work`. One thread may use it at a time.

    Only nanonet's own code is replayed. A user's layer or loss may print, count or draw numbers,
    so with one of those in the network every pass runs in full.
    """

    training = False
    _replays: dict[Hashable, Replay]
    _held: int  # the bytes in their memory

    def __init__(self, network: Network) -> None:
        self.network = network
        self.run = Run(self.training, network.xp, needs_input_gradient=False, keeps_records=False)
        self.record_at = RECORD_AT  # how often the same shapes come before a recording; 0 for never
        self._reset()

    @classmethod
    def take(cls, network: Network) -> Self:
        """One that an earlier call has put back, or else a new one."""
        try:
            taken: Self = network.idle_passes[cls].pop()
        except IndexError:
            return cls(network)
        taken.network = network
        taken.refresh()
        return taken

    def put_back(self) -> None:
        if self._held > MOST_KEPT:
            self._replays, self._held = {}, 0
        idle = self.network.idle_passes[type(self)]
        del self.network  # or a dropped model's memory would wait for the garbage collector
        idle.append(self)

    def work(self, network: Network, variant: Any, /, *arrays: Array) -> Array:
        """Besides arrays, the result may depend only on `variant` and the layers' settings."""
        raise NotImplementedError

    def perform(self, variant: Hashable, arrays: tuple[Array, ...]) -> Array:
        key = variant, len(arrays[0])
        if key in self._replays:
            return self._replays[key].run(arrays)
        network, arrays = self.network, tuple(map(self.network.as_batch, arrays))
        self._seen[key] += 1
        if self._seen[key] != self.record_at or not self._would_gain(arrays[0]):
            return self.work(network, variant, *arrays).copy()  # it may be a view of the input
        replay = self._replays[key] = Replay(
            lambda *given: self.work(network.twin(tracked), variant, *given),
            arrays,
            beside=self._replays.values(),
        )
        self._held = replay.room.nbytes
        self._note_settings()  # Python adds to a class's attributes when it is first inspected
        # Those in a smaller room will be recorded again in this one, so that only one is held.
        for old in [each for each, its in self._replays.items() if its.room is not replay.room]:
            del self._replays[old], self._seen[old]
        return replay.run(arrays)

    def refresh(self) -> None:
        """Call this whenever a setting may have changed, such as a layer's rate."""
        try:
            if self._settings_now() == self._settings_then:
                return
        except ValueError:  # one array was put in place of another
            pass
        self._reset()

    def _reset(self) -> None:
        self._seen: Counter[Hashable] = Counter()
        self._replays, self._held = {}, 0
        self._note_settings()

    def _note_settings(self) -> None:
        parts = [*self.network.layers, self.network.loss]
        kinds = {type(part) for part in parts}
        self._attributes = [vars(each) for each in (*parts, *kinds)]  # live, so they show changes
        self._settings_then = self._settings_now([each.copy() for each in self._attributes])
        self._theta = self.network.theta  # held, so that no other array can take its id

    def _settings_now(self, attributes: list[Any] | None = None) -> object:
        network = self.network
        return id(network.theta), network.loss, network.frozen, attributes or self._attributes

    def _would_gain(self, x: Array) -> bool:
        """Whether a replay is possible, and would save more than it spends on copying `x` in."""
        network = self.network
        costly = not self.training and x.size > max(LARGE_INPUT, len(x) * network.width // 2)
        if costly or network.device != "cpu" or len(self._replays) >= MOST_REPLAYS:
            return False
        arrays = ((each, each.parameter_names + each.statistic_names) for each in network.layers)
        return is_as_shipped(network.loss) and all(is_as_shipped(*each) for each in arrays)

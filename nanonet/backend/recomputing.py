"""Saving memory by working a formula out twice.

Batch norm keeps its centred input for the backward pass, and the next layer keeps the output,
which is one formula away from it. There is no need to hold both for all that time.
"""

from collections import defaultdict

from .symbols import is_elementwise
from .tracking import Buffer, Call, Region

LARGE = 2**19  # bytes
LONG = 5000  # calls; in a shallow network, too little is held for the time to be worth it


def with_recomputing(calls: list[Call], result: Region) -> list[Call]:
    uses: defaultdict[Buffer, list[int]] = defaultdict(list)
    written: dict[Buffer, int] = {}
    for i, call in enumerate(calls):
        written[call.out.buffer] = i
        for region in call.regions:
            uses[region.buffer].append(i)
    calls, again, dropped = list(calls), defaultdict[int, list[Call]](list), {result.buffer}
    for buffer, (first, *later) in uses.items():
        if buffer.size < LARGE or buffer.memory is not None or buffer in dropped:
            continue
        maker, late = calls[first], [i for i in later if i > first + LONG]
        if not late or written.get(buffer) != first or not is_elementwise(maker.function):
            continue
        sources = [each.buffer for each in maker.regions[:-1]]
        at_hand = (each.size < LARGE or uses.get(each, [0])[-1] >= late[0] for each in sources)
        unchanged = (each not in dropped and written.get(each, -1) < first for each in sources)
        if all(at_hand) and all(unchanged):
            new = Buffer(buffer.size)
            dropped.add(buffer)
            again[late[0]].append(_renamed(maker, buffer, new))
            for i in late:
                calls[i] = _renamed(calls[i], buffer, new)
    return [each for i, call in enumerate(calls) for each in (*again.get(i, ()), call)]


def _renamed(call: Call, old: Buffer, new: Buffer) -> Call:
    *arguments, out = (
        each._replace(buffer=new) if type(each) is Region and each.buffer is old else each
        for each in (*call.arguments, call.out)
    )
    return Call(call.function, tuple(arguments), out)

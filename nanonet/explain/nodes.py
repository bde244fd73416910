"""The network as a list of nodes, whose values carry the book's symbols.

Each layer takes the next number l, except that an activation shares that of the z which it is
given. So a Dense and a Sigmoid are the book's one layer, with z^l and a^l.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from nanonet.backend import Array, to_host
from nanonet.layers import Activation, Conv2D, Dense, Layer, Residual, Sequential, Standardize
from nanonet.text import printable

from .quantity import Quantity, Symbol
from .record import Record

LETTERS = {"gamma": "γ", "beta": "β"}


@dataclass(eq=False)
class Node:
    """One layer's part in the step. An error is None where nothing below has a use for it."""

    layer: Any
    number: int
    input: Quantity
    output: Quantity
    saved: Any
    error: Quantity | None  # ∂C/∂output
    error_below: Quantity | None  # ∂C/∂input
    parameters: dict[str, Quantity]
    gradients: dict[str, Quantity]
    arms: tuple[list[Node], ...] = ()  # of a residual block: its branch and its shortcut

    @property
    def kind(self) -> str:
        return printable(type(self.layer).__name__)

    @property
    def terms(self) -> dict[str, Quantity]:
        """By the names that equations use: `a` goes in, `z` comes out, `d` and `g` go back."""
        named = {"a": self.input, "z": self.output, "d": self.error, "g": self.error_below}
        gradients = {f"d{name}": each for name, each in self.gradients.items()}
        return self.parameters | gradients | {k: v for k, v in named.items() if v}

    def local(self, letter: str, value: Array, batched: bool = False) -> Quantity:
        """Something that only this layer has."""
        return Quantity(Symbol(letter, self.number), to_host(value), batched)


def inherits(thing: object, kind: type, *methods: str) -> bool:
    """Whether it runs the very code of `kind`, so that the equations of `kind` describe it."""
    return isinstance(thing, kind) and all(
        getattr(type(thing), name) is getattr(kind, name) for name in methods
    )


def acts_as(layer: Layer, kind: type) -> bool:
    return inherits(layer, kind, "forward", "backward")


class Graph:
    """`nodes` are in the order of the forward pass: a residual block comes after its arms."""

    def __init__(self, record: Record) -> None:
        self.record, self.number = record, 0
        self.nodes: list[Node] = []
        network, state = record.network, record.state
        layers = _opened(network.body)
        scales = bool(layers) and acts_as(layers[0], Standardize)
        self.number = -scales  # so that the standardised input is a^0
        columns = tuple(map(printable, state.columns or ()))
        symbol = Symbol("x") if scales else Symbol("a", 0)
        self.input = Quantity(symbol, to_host(record.x), True, columns)

        names = getattr(state.task, "classes", state.classes)
        names = state.target_columns if names is None else names.tolist()
        self.targets = Quantity(Symbol("y"), to_host(record.y), True)
        if names and names != list(range(len(names))) and record.y.ndim == 2:
            labels = tuple(map(printable, names))[-record.y.shape[1] :]
            self.targets = replace(self.targets, labels=labels)

        self._last = layers[-1:]
        self.chain = self._chain(layers, self.input, isinstance(network.head, Activation))
        self.head = None
        if isinstance(network.head, Activation):
            z = self.output
            number = self.number + (z.symbol.letter != "z")
            a = self.targets.like(Symbol("a", number), to_host(network.finish(record.output)))
            self.head = Node(network.head, number, z, a, None, None, None, {}, {})

    @property
    def output(self) -> Quantity:
        """What the loss is given."""
        return self.chain[-1].output if self.chain else self.input

    @property
    def forward(self) -> list[Node]:
        return [*self.nodes, self.head] if self.head else self.nodes

    def _chain(self, layers: list[Layer], a: Quantity, activated: bool = False) -> list[Node]:
        chain: list[Node] = []
        for i, layer in enumerate(layers):
            following = isinstance(layers[i + 1], Activation) if layers[i + 1 :] else activated
            shares = isinstance(layer, Activation) and bool(chain) and a.symbol.letter == "z"
            chain.append(self._node(layer, a, shares, following))
            a = chain[-1].output
        return chain

    def _node(self, layer: Layer, a: Quantity, shares: bool, activated: bool) -> Node:
        record, visit = self.record, self.record.trace[layer]
        arms: tuple[list[Node], ...] = ()
        if isinstance(layer, Residual) and acts_as(layer, Residual):
            arms = tuple(self._chain(_opened(arm), a) for arm in (layer.layers, layer.shortcut))
            for arm, tag in zip(arms, ("branch", "shortcut"), strict=True):
                if arm and (below := arm[0].error_below):
                    tag = f"block {arm[0].number}" if arm[0].arms else tag
                    arm[0].error_below = below.tagged(tag, below.value)
        self.number += not shares
        is_z = isinstance(layer, Dense | Conv2D) or (
            activated and not isinstance(layer, Activation)
        )
        z = Quantity(Symbol("z" if is_z else "a", self.number), to_host(visit.output), True)
        parameters, gradients = {}, {}
        for path, value in record.before["theta"].items():
            name = path.removeprefix(f"{layer.path}.")
            if name != path and not arms:
                tag = "parameter" if name in ("a", "z") else ""  # or it would pass for the output
                symbol = Symbol(LETTERS.get(name, printable(name)), self.number, tag=tag)
                labels = a.labels if isinstance(layer, Dense) and name == "w" else ()
                parameters[name] = Quantity(symbol, value, labels=labels)
                gradient = replace(symbol, form="gradient")
                gradients[name] = parameters[name].like(gradient, record.gradients[path])
        if acts_as(layer, Standardize):
            z = replace(z, labels=a.labels)
        if layer in self._last:
            z = replace(z, labels=self.targets.labels)
        wanted = any(node.parameters for node in self.nodes)
        errors = _error(z, visit.delta), _error(a, visit.delta_below if wanted else None)
        node = Node(layer, self.number, a, z, visit.saved, *errors, parameters, gradients, arms)
        self.nodes.append(node)
        return node


def _error(of: Quantity, value: Array) -> Quantity | None:
    return None if value is None else of.like(of.symbol.error, to_host(value))


def _opened(layer: Layer) -> list[Layer]:
    if isinstance(layer, Sequential) and acts_as(layer, Sequential):
        return [leaf for each in layer.layers for leaf in _opened(each)]
    return [layer]

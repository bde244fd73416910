"""An equation, written once in Python's syntax, to be displayed, filled in and evaluated.

    z[n, j] = sum(w[j, k] * a[n, k], k) + b[j]

A sum, or `largest`, runs over the whole of each axis that its indices name. An entry that falls
outside its array, or between two entries, is absent: sums leave it out, and elsewhere it is 0.
An equation with no indices holds entry by entry.
"""

from __future__ import annotations

import ast
import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from nanonet.backend import Array

from .formula import Formula
from .quantity import Index, Quantity

OPERATIONS: dict[object, Callable[..., Array]] = {
    **{ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide},
    **{ast.Pow: np.power, ast.FloorDiv: np.floor_divide, ast.Mod: np.mod},
    **{ast.Gt: np.greater, ast.LtE: np.less_equal, ast.Eq: np.equal},
    **{"exp": np.exp, "ln": np.log, "tanh": np.tanh, "sqrt": np.sqrt, "abs": np.abs},
    **{"max": np.maximum, "min": np.minimum},
}
MOST_TERMS = 5  # of a longer sum, the largest are written out and the rest added up
Places = dict[str, Any]  # the value of each index: a number, or a grid of them


@dataclass
class Working:
    """One entry of a result, with the numbers put in."""

    formula: Formula
    places: Places  # the indices of the entry
    used: dict[str, list[Index]] = field(default_factory=dict)  # by operand, the entries read
    terms: list[dict[str, int]] = field(default_factory=list)  # the indices of each term written


class Equation:
    """`quantities` are by their names in `source`. `ranges` sizes indices that name no axis."""

    def __init__(
        self, source: str, ranges: Mapping[str, int] | None = None, /, **quantities: Quantity
    ) -> None:
        self.left, self.right = _parse(source)
        nodes = [node for side in (self.right, self.left) for node in _in_order(side)]
        names = [node.id for node in nodes if isinstance(node, ast.Name)]
        self.quantities = {name: quantities[name] for name in names if name in quantities}
        self.target = next(n.id for n in _in_order(self.left) if isinstance(n, ast.Name))
        self.ranges = dict(ranges or {})
        for node in nodes:
            if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
                shape = quantities[ast.unparse(node.value)].value.shape
                for index, size in zip(node.slice.elts, shape, strict=True):
                    if isinstance(index, ast.Name):
                        self.ranges.setdefault(index.id, size)
        self.letters = [f"_{axis}" for axis in range(self.result.value.ndim)]
        if isinstance(self.left, ast.Subscript) and isinstance(self.left.slice, ast.Tuple):
            self.letters = [ast.unparse(index) for index in self.left.slice.elts]

    @property
    def result(self) -> Quantity:
        return self.quantities[self.target]

    @property
    def operands(self) -> list[Quantity]:
        return [each for name, each in self.quantities.items() if name != self.target]

    @property
    def formula(self) -> Formula:
        return Formula([self.left, self.right], self.quantities)

    def __repr__(self) -> str:
        return repr(self.formula)

    def evaluate(self) -> Array:
        """The right-hand side, for every entry of the result."""
        shape = self.result.value.shape
        places: Places = dict(zip(self.letters, np.indices(shape, sparse=True), strict=True))
        with np.errstate(all="ignore"):
            return np.broadcast_to(self._value(self.right, places, []), shape)

    def solved(self) -> Equation:
        """Take the result from the equation itself: for values that training never stores."""
        self.quantities[self.target] = replace(self.result, value=self.evaluate())
        return self

    def work(self, index: Index, digits: int, most: int = MOST_TERMS) -> Working:
        """The entry at `index`: its symbol = the numbers put in = the result."""
        places = dict(zip(self.letters, index, strict=True))
        working = Working(Formula([], {}), places)
        with np.errstate(all="ignore"):
            filled = self._fill(self.right, places, working, most)
        entry = ast.Subscript(ast.Name(self.target), ast.Tuple([ast.Constant(i) for i in index]))
        result = ast.Constant(float(self.result.value[index]))
        sides = [entry, result] if isinstance(filled, ast.Constant) else [entry, filled, result]
        working.formula = Formula(sides, self.quantities, digits)
        return working

    def _value(self, node: ast.expr, places: Places, present: list[Array]) -> Array:
        """Adds to `present` a mask for each entry read that may be absent."""
        match node:
            case ast.Constant(int() | float() as value):
                return value
            case ast.Name(name) if name in places:
                return places[name]
            case ast.Name() | ast.Subscript():
                name, index, inside = self._locate(node, places)
                present.append(inside)
                return np.where(inside, self.quantities[name].value[index], np.float64(0))
            case ast.UnaryOp(ast.USub(), operand):
                return -self._value(operand, places, present)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                sides = (self._value(side, places, present) for side in (left, right))
                return OPERATIONS[type(op)](*sides) * 1
            case ast.Call(ast.Name("sum" | "largest" as name), [_, *indices]):
                terms, there = self._terms(node, places)
                axes = tuple(range(-len(indices), 0))
                if name == "sum":
                    return terms.sum(axes, where=there)
                return terms.max(axes, where=there, initial=-np.inf)
            case ast.Call(ast.Name(name), arguments):
                return OPERATIONS[name](*(self._value(a, places, present) for a in arguments))
        raise ValueError(f"Cannot evaluate {ast.unparse(node)}.")

    def _locate(self, node: ast.expr, places: Places) -> tuple[str, tuple[Any, ...], Array]:
        """The array that `node` reads, where it reads it, and whether that entry exists."""
        match node:
            case ast.Subscript(ast.Name(name), ast.Tuple(indices)):
                shape = self.quantities[name].value.shape
                wanted = [self._value(index, places, []) for index in indices]
            case ast.Name(name):  # it takes the result's last indices, as in broadcasting
                shape = self.quantities[name].value.shape
                letters = self.letters[len(self.letters) - len(shape) :]
                wanted = [places[i] % size for i, size in zip(letters, shape, strict=True)]
        pairs = zip(wanted, shape, strict=True)
        index = tuple(np.minimum(np.maximum(i, 0), size - 1).astype(int) for i, size in pairs)
        return name, index, _all(map(np.equal, index, wanted))

    def _terms(self, call: ast.Call, places: Places) -> tuple[Array, Array]:
        """The terms, with a last axis for each index summed over, and which of them exist."""
        body, letters = call.args[0], [ast.unparse(index) for index in call.args[1:]]
        grids = np.indices([self.ranges[letter] for letter in letters], sparse=True)
        inner = {i: np.reshape(at, np.shape(at) + (1,) * len(grids)) for i, at in places.items()}
        present: list[Array] = []
        terms = self._value(body, inner | dict(zip(letters, grids, strict=True)), present)
        terms, there, *_ = np.broadcast_arrays(terms, _all(present), *grids)
        return terms, there

    def _fill(self, node: ast.expr, places: Places, working: Working, most: int) -> ast.expr:
        def fill(child: ast.expr) -> ast.expr:
            return self._fill(child, places, working, most)

        match node:
            case ast.Name(name) if name in places:
                return ast.Constant(places[name])
            case ast.Name() | ast.Subscript():
                name, index, inside = self._locate(node, places)
                quantity = self.quantities[name]
                if inside:
                    working.used.setdefault(quantity.name, []).append(tuple(map(int, index)))
                return ast.Constant(float(quantity.value[index]) if inside else 0)
            case ast.UnaryOp(op, operand):
                return ast.UnaryOp(op, fill(operand))
            case ast.BinOp(left, op, right):
                return ast.BinOp(fill(left), op, fill(right))
            case ast.Compare(left, ops, [right]):
                other = ast.Constant(float(self._value(right, places, [])))
                return ast.Compare(fill(left), ops, [other])
            case ast.Call(ast.Name("sum" | "largest")):
                return self._expand(node, places, working, most)
            case ast.Call(function, arguments):
                return ast.Call(function, [fill(argument) for argument in arguments], [])
        return node

    def _expand(self, call: ast.Call, places: Places, working: Working, most: int) -> ast.expr:
        body, letters = call.args[0], [ast.unparse(index) for index in call.args[1:]]
        adds = ast.unparse(call.func) == "sum"
        terms, there = self._terms(call, places)
        values, positions = terms[there], np.flatnonzero(there)
        order = np.arange(len(values))
        if len(values) > most:
            order = np.argsort(-np.abs(values) if adds else -values, kind="stable")
        count = len(values) if len(values) <= most else most - 1
        written = []
        for position in positions[order[:count]]:
            at = dict(zip(letters, map(int, np.unravel_index(position, terms.shape)), strict=True))
            working.terms.append(places | at)
            written.append(self._fill(body, places | at, working, most))
        if len(others := values[order[count:]]):
            rest = [float(others.sum() if adds else others.max()), len(others)]
            written.append(ast.Call(ast.Name("rest"), [ast.Constant(each) for each in rest], []))
        if not adds:
            return ast.Call(ast.Name("max"), written, [])
        written = written or [ast.Constant(0)]
        return functools.reduce(lambda total, term: ast.BinOp(total, ast.Add(), term), written)


def headline(source: str, **quantities: Quantity) -> Formula:
    """An equation in the book's matrix form, where @ multiplies matrices and .T transposes."""
    return Formula(_parse(source), quantities)


@functools.lru_cache(1024)
def _parse(source: str) -> tuple[ast.expr, ast.expr]:
    left, right = (ast.parse(side, mode="eval").body for side in source.split(" = ", 1))
    for node in (*ast.walk(left), *ast.walk(right)):
        if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Tuple):
            node.slice = ast.Tuple([node.slice])
    return left, right


def _all(masks: Iterable[Array]) -> Array:
    return functools.reduce(operator.and_, masks, True)


def _in_order(node: ast.AST) -> list[ast.AST]:
    return [node, *(each for child in ast.iter_child_nodes(node) for each in _in_order(child))]

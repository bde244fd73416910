"""From an expression tree to what the reader sees, with only the brackets that it needs."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nanonet.text import for_console

from .quantity import Quantity
from .typeset import LATEX, MATHML, TEXT, Text, figure

SUM, SIGNED, PRODUCT, SCRIPTED, ATOM = range(5)  # how tightly each holds together
SIGNS: dict[type, str] = {ast.Add: "+", ast.Sub: "−", ast.FloorDiv: "div", ast.Mod: "mod"}
SIGNS |= {ast.Gt: ">", ast.LtE: "≤", ast.Eq: "="}


@dataclass(frozen=True, eq=False)
class Formula:
    """Expressions that are equal: the first = the second = ..."""

    sides: Sequence[ast.expr]
    quantities: Mapping[str, Quantity]
    digits: int = 6

    @property
    def text(self) -> str:
        return "".join(self._pieces(TEXT))

    @property
    def latex(self) -> str:
        return "".join(self._pieces(LATEX))

    @property
    def mathml(self) -> str:
        """An element for each term, since browsers break lines only between elements."""
        return "".join(f'<math displaystyle="true">{each}</math>' for each in self._pieces(MATHML))

    def __str__(self) -> str:
        return for_console(self.text)

    def __repr__(self) -> str:
        return f"<{self}>"

    def _pieces(self, style: Text) -> list[str]:
        setter, pieces = Setter(style, self.quantities, self.digits), []
        for i, side in enumerate(self.sides):
            first, *others = setter.pieces(side)
            pieces += [style.operator("=") + first if i else first, *others]
        return pieces


@dataclass
class Setter:
    style: Text
    quantities: Mapping[str, Quantity]
    digits: int
    in_index: bool = False

    def pieces(self, node: ast.expr) -> list[str]:
        """Its terms, also where they are the top of a fraction that would be too long a line."""
        match node:
            case ast.BinOp(top, ast.Div(), ast.Constant() as bottom) if len(self.terms(top)) > 2:
                first, *middle, last = self.terms(top)
                divide = self.style.operator("/") + self.set(bottom, ATOM)
                return [
                    self.style.bracket("(") + first,
                    *middle,
                    last + self.style.bracket(")") + divide,
                ]
        return self.terms(node)

    def terms(self, node: ast.expr) -> list[str]:
        """The terms of a sum, each after the first with its sign."""
        match node:
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                is_sum = isinstance(right, ast.BinOp) and isinstance(right.op, ast.Add | ast.Sub)
                last = self.set(right, PRODUCT if is_sum or self._signed(right) else SIGNED)
                return [*self.terms(left), self.style.operator(SIGNS[type(op)]) + last]
        return [self.set(node)]

    def set(self, node: ast.expr, least: int = SUM) -> str:
        written, tightness = self._set(node)
        return written if tightness >= least else self.style.fenced(written)

    def _set(self, node: ast.expr) -> tuple[str, int]:
        style = self.style
        match node:
            case ast.Constant(int() | float() as value):
                written = str(value) if isinstance(value, int) else figure(value, self.digits)
                positive = PRODUCT if "e" in written and style.stacks else ATOM
                return style.number(written), SIGNED if value < 0 else positive
            case ast.Name(name) if name not in self.quantities:
                return style.letter(name), ATOM
            case ast.Name(name):
                return self._symbol(name, [])
            case ast.Subscript(ast.Name(name), ast.Tuple(indices)):
                return self._symbol(name, indices)
            case ast.Attribute(matrix, "T"):
                return style.transpose(self.set(matrix, ATOM)), SCRIPTED
            case ast.UnaryOp(ast.USub(), operand):
                return style.row(style.minus(), self.set(operand, PRODUCT)), SIGNED
            case ast.Compare(left, [op], [right]):
                test = style.row(self.set(left), style.operator(SIGNS[type(op)]), self.set(right))
                return style.fenced(test, "[]"), ATOM
            case ast.BinOp(_, ast.Add() | ast.Sub(), _):
                return style.row(*self.terms(node)), SUM
            case ast.BinOp():
                return self._product(node)
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, arguments)
        raise ValueError(f"Cannot typeset {ast.unparse(node)}.")

    def _symbol(self, name: str, indices: Sequence[ast.expr]) -> tuple[str, int]:
        quantity, style = self.quantities[name], self.style
        inner = Setter(style, {}, self.digits, in_index=True)
        shown = [inner.set(index) for index in indices[quantity.hidden :]]
        symbol = quantity.symbol
        tightness = ATOM if symbol.layer is None else SCRIPTED
        if symbol.form == "gradient" or symbol.tag:
            tightness = PRODUCT
        return style.symbol(symbol, style.listed(shown) if shown else ""), tightness

    def _product(self, node: ast.BinOp) -> tuple[str, int]:
        style, left, right = self.style, node.left, node.right
        if isinstance(node.op, ast.Pow):
            exponent = self.set(right, SUM if style.stacks else ATOM)
            return style.power(self.set(left, ATOM), exponent), SCRIPTED
        if isinstance(node.op, ast.Div) and style.stacks and not self.in_index:
            return style.fraction(self.set(left), self.set(right)), PRODUCT
        if isinstance(node.op, ast.Div) and ast.unparse(node) == "1 / 2":
            return "½", ATOM
        first = self.set(left, SIGNED if self._signed(left) else PRODUCT)
        if isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod):
            sign = style.operator(SIGNS.get(type(node.op), "/"))
            return style.row(first, sign, self.set(right, SCRIPTED)), self._leading(left)
        sign = ""
        if isinstance(node.op, ast.MatMult):
            return style.row(first, style.operator(""), self.set(right, PRODUCT)), PRODUCT
        if self._has_array(left) and self._has_array(right):
            sign = "⊙"
            if isinstance(left, ast.BinOp) and isinstance(left.op, ast.MatMult):
                first = style.fenced(first)
        elif not self._has_symbol(right):
            sign = "×"
        second = self.set(right, PRODUCT)
        return style.row(first, style.operator(sign), second), self._leading(left)

    def _call(self, name: str, arguments: list[ast.expr]) -> tuple[str, int]:
        style = self.style
        if name in ("sum", "largest"):
            body, *indices = arguments
            single = any(each.hidden for each in self.quantities.values())
            letters = [self.set(i) for i in indices if not (single and ast.unparse(i) == "n")]
            if not letters:
                return self._set(body)
            name = "sum" if name == "sum" else "max"
            return style.over(name, style.listed(letters), self.set(body, PRODUCT)), SIGNED
        if name == "rest":
            value, count = arguments
            return style.rest(self.set(value, PRODUCT), ast.literal_eval(count)), ATOM
        inside = style.listed([self.set(argument) for argument in arguments])
        if name == "abs":
            return style.fenced(inside, "||"), ATOM
        return style.function(name, inside), SCRIPTED

    def _leading(self, left: ast.expr) -> int:
        return SIGNED if self._signed(left) else PRODUCT

    def _signed(self, node: ast.expr) -> bool:
        """Whether it is written with a minus sign first."""
        match node:
            case ast.Constant(int() | float() as value):
                return value < 0
            case ast.BinOp(left, ast.Mult(), _):
                return self._signed(left)
            case ast.BinOp(left, ast.Div(), _):
                return not self.style.stacks and self._signed(left)
        return isinstance(node, ast.UnaryOp)

    def _has_symbol(self, node: ast.expr) -> bool:
        names = (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
        return any(self.in_index or name in self.quantities for name in names)

    def _has_array(self, node: ast.AST) -> bool:
        """Whether a whole array, rather than an entry of one, appears in it."""
        if isinstance(node, ast.Name):
            return node.id in self.quantities and self.quantities[node.id].value.ndim > 0
        children = ast.iter_child_nodes(node)
        return not isinstance(node, ast.Subscript) and any(map(self._has_array, children))

"""Three ways to set mathematics: as plain text, as LaTeX and as MathML."""

from __future__ import annotations

import html
import unicodedata
from collections.abc import Sequence

from nanonet.text import SPELLED

from .escaping import latex_text
from .quantity import Symbol

SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
HAT = "\u0302"


def figure(value: float, digits: int) -> str:
    """A number to so many significant digits, with a true minus sign."""
    mantissa, _, exponent = f"{value + 0.0:.{digits}g}".partition("e")
    return mantissa.replace("-", "−") + (f"e{int(exponent)}" if exponent else "")


class Text:
    """Each method sets one construct from parts that are already set."""

    stacks = False  # whether fractions and powers leave the line, and so need fewer brackets

    def number(self, written: str) -> str:
        return written

    def letter(self, letter: str) -> str:
        return letter

    def operator(self, sign: str) -> str:
        return f" {sign} " if sign else " "

    def minus(self) -> str:
        return "−"

    def row(self, *parts: str) -> str:
        return "".join(parts)

    def fenced(self, body: str, fences: str = "()") -> str:
        return fences[0] + body + fences[1]

    def bracket(self, bracket: str) -> str:
        return bracket

    def listed(self, parts: Sequence[str]) -> str:
        return ",".join(parts)

    def scripts(self, base: str, below: str, above: str) -> str:
        return base + above.translate(SUPERSCRIPTS) + (f"[{below}]" if below else "")

    def fraction(self, top: str, bottom: str) -> str:
        return f"{top}/{bottom}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{exponent}"

    def transpose(self, base: str) -> str:
        return base + "ᵀ"

    def function(self, name: str, argument: str) -> str:
        return self.row("√" if name == "sqrt" else name, self.fenced(argument))

    def over(self, name: str, indices: str, body: str) -> str:
        return f"{'Σ' if name == 'sum' else name}_{indices} {body}"

    def rest(self, value: str, count: int) -> str:
        return f"{value} {{{count} more}}"

    def tagged(self, body: str, tag: str) -> str:
        return f"{tag} {body}"

    def symbol(self, symbol: Symbol, indices: str = "") -> str:
        above = "" if symbol.layer is None else self.number(str(symbol.layer))
        body = self.scripts(self.letter(symbol.letter), indices, above)
        if symbol.form == "gradient":
            d = self.letter("∂")
            body = self.fraction(self.row(d, self.letter("C")), self.row(d, body))
        elif symbol.form == "slope":
            body = self.row(self.letter("φ′"), self.fenced(body))
        return self.tagged(body, symbol.tag) if symbol.tag else body


class Latex(Text):
    stacks = True

    def number(self, written: str) -> str:
        if written[-1] in "fn":  # inf or nan
            return rf"\text{{{latex_text(written)}}}"
        mantissa, _, exponent = written.replace("−", "-").partition("e")
        return mantissa + (rf"{{\cdot}}10^{{{exponent}}}" if exponent else "")

    def letter(self, letter: str) -> str:
        if letter[1:] == HAT:
            return rf"\hat{{{letter[0]}}}"
        if letter[1:] in ("₁", "₂"):
            return f"{self.letter(letter[0])}_{unicodedata.digit(letter[1])}"
        if letter in SPELLED:
            return f"\\{SPELLED[letter]} "
        if known := {"∂": r"\partial ", "φ′": r"\varphi'"}.get(letter):
            return known
        return letter if len(letter) == 1 else rf"\text{{{latex_text(letter)}}}"

    def operator(self, sign: str) -> str:
        signs = {"": r"\,", "−": "-", "×": r"\times", "⊙": r"\odot", "≤": r"\le"}
        signs |= {"mod": r"\bmod", "div": r"\mathbin{\mathrm{div}}"}
        return f" {signs.get(sign, sign)} "

    def minus(self) -> str:
        return "-"

    def fenced(self, body: str, fences: str = "()") -> str:
        return rf"\left{fences[0]}{body}\right{fences[1]}"

    def scripts(self, base: str, below: str, above: str) -> str:
        return base + (f"^{{{above}}}" if above else "") + (f"_{{{below}}}" if below else "")

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}^{{{exponent}}}"

    def transpose(self, base: str) -> str:
        return base + r"^{\top}"

    def function(self, name: str, argument: str) -> str:
        return rf"\sqrt{{{argument}}}" if name == "sqrt" else f"\\{name}{self.fenced(argument)}"

    def over(self, name: str, indices: str, body: str) -> str:
        return f"\\{name}_{{{indices}}} {body}"

    def rest(self, value: str, count: int) -> str:
        return rf"{{\underbrace{{{value}}}_{{\text{{{count} more}}}}}}"

    def tagged(self, body: str, tag: str) -> str:
        return rf"\text{{{tag} }}{body}"


class MathML(Text):
    stacks = True

    def number(self, written: str) -> str:
        mantissa, _, exponent = written.partition("e")
        if not exponent:
            return f"<mn>{mantissa}</mn>"
        power = self.power("<mn>10</mn>", f"<mn>{exponent.replace('-', '−')}</mn>")
        return self.row(f'<mn>{mantissa}</mn><mo lspace="0" rspace="0">·</mo>', power)

    def letter(self, letter: str) -> str:
        if letter[1:] == HAT:
            accent = '<mo stretchy="false">ˆ</mo>'
            return f'<mover accent="true"><mi>{letter[0]}</mi>{accent}</mover>'
        if letter[1:] in ("₁", "₂"):
            return self.scripts(
                self.letter(letter[0]), f"<mn>{unicodedata.digit(letter[1])}</mn>", ""
            )
        if letter == "φ′":
            return '<mi>φ</mi><mo lspace="0" rspace="0">′</mo>'
        return f"<mi>{html.escape(letter)}</mi>"

    def operator(self, sign: str) -> str:
        if not sign:
            return '<mspace width="0.2em"></mspace>'
        return f'<mo form="infix">{html.escape(sign)}</mo>'

    def minus(self) -> str:
        return '<mo form="prefix">−</mo>'

    def row(self, *parts: str) -> str:
        return f"<mrow>{''.join(parts)}</mrow>"

    def fenced(self, body: str, fences: str = "()") -> str:
        tall = "<mfrac>" in body or "<munder>" in body
        mo = "<mo>" if tall else '<mo stretchy="false">'
        return self.row(f"{mo}{fences[0]}</mo>", body, f"{mo}{fences[1]}</mo>")

    def bracket(self, bracket: str) -> str:
        return f'<mo stretchy="false">{bracket}</mo>'

    def listed(self, parts: Sequence[str]) -> str:
        return self.row("<mo>,</mo>".join(parts))

    def scripts(self, base: str, below: str, above: str) -> str:
        tag = "m" + "sub" * bool(below) + "sup" * bool(above)
        return f"<{tag}>{base}{below}{above}</{tag}>" if below or above else base

    def fraction(self, top: str, bottom: str) -> str:
        return f"<mfrac>{top}{bottom}</mfrac>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup>{base}{exponent}</msup>"

    def transpose(self, base: str) -> str:
        return self.power(base, '<mi mathvariant="normal">T</mi>')

    def function(self, name: str, argument: str) -> str:
        if name == "sqrt":
            return f"<msqrt>{argument}</msqrt>"
        return self.row(f"<mi>{name}</mi>", self.fenced(argument))

    def over(self, name: str, indices: str, body: str) -> str:
        return self.row(
            f"<munder><mo>{'∑' if name == 'sum' else name}</mo>{indices}</munder>", body
        )

    def rest(self, value: str, count: int) -> str:
        return f'<munder class="rest">{value}<mtext>{count} more</mtext></munder>'

    def tagged(self, body: str, tag: str) -> str:
        return self.row(f"<mtext>{tag}&#160;</mtext>", body)


TEXT, LATEX, MATHML = Text(), Latex(), MathML()

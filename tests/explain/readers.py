"""Read mathematics back as a person would, from what is displayed. None of it is the product's."""

import itertools
import math
import re
from xml.etree import ElementTree

import numpy as np

FUNCTIONS = {"ln": math.log, "sqrt": math.sqrt, "tanh": math.tanh, "abs": abs, "min": min}
FUNCTIONS |= {"exp": lambda x: math.exp(min(x, 700)), "max": lambda *values: max(values)}
SIGNS = {"−": "-", "×": "*", "·": "*", "⊙": "*", "^": "**", "√": "sqrt", "½": "0.5", "≤": "<="}
SIGNS |= {"[": "(", "]": ")"}


def python(text):
    text = re.sub(r" \{\d+ more\}", "", text).replace(" = ", " == ")
    text = re.sub(r"\|(.*?)\|", r"abs(\1)", text).replace(" div ", " // ").replace(" mod ", " % ")
    return text.translate(str.maketrans(SIGNS))


def sides(text):
    """Split at each = that is not inside a test."""
    return re.split(r" = (?![^\[]*\])", text)


def from_text(text):
    """The value of every side but the first, which is the symbol."""
    return [eval(python(side), FUNCTIONS) for side in sides(text)[1:]]


def from_latex(latex):
    latex = re.sub(r"\\underbrace\{(.*?)\}_\{\\text\{\d+ more\}\}", r"\1", latex)
    for old, new in [
        (r"\left", ""), (r"\right", ""), (r"\times", "×"), (r"{\cdot}", "×"), (r"\le", "≤"),
        (r"\frac", ""), ("}{", "}/{"), ("\\", ""), ("{", "("), ("}", ")"),
    ]:  # fmt: skip
        latex = latex.replace(old, new)
    return from_text(latex)


def from_mathml(mathml):
    def read(element):
        parts = [read(child) for child in element]
        match element.tag:
            case "mfrac":
                return f"({parts[0]})/({parts[1]})"
            case "msup":
                return f"{parts[0]}^({parts[1]})"
            case "msqrt":
                return f"√({parts[0]})"
            case "munder":
                return parts[0]
            case "mo" if element.get("form") == "infix":
                return f" {element.text} "
        return (element.text or "") + "".join(parts)

    return from_text(read(ElementTree.fromstring(f"<p>{mathml}</p>")))


class Absent(Exception):
    """An entry outside its array."""


def equation_at(text, arrays, ranges, index):
    """The right-hand side of a displayed equation, for one entry of its left-hand side.

    `arrays` are by their displayed symbols, with § where the indices go.
    """
    symbols = sorted(arrays, key=len, reverse=True)
    pattern = "|".join(
        "(" + re.escape(symbol).replace("§", r"(?:\[([^\[\]]*)\])?") + ")" for symbol in symbols
    )

    def call(match):
        which = (match.lastindex - 1) // 2
        return f"get({which},({match[2 * which + 2] or ''}{',' * bool(match[2 * which + 2])}))"

    def get(which, at):
        array = arrays[symbols[which]]
        if not at:
            return float(np.broadcast_to(array, shape)[index])
        if any(i != int(i) or not 0 <= i < size for i, size in zip(at, array.shape, strict=True)):
            raise Absent
        return float(array[tuple(map(int, at))])

    def terms(term, letters):
        for at in itertools.product(*(range(ranges[letter]) for letter in letters)):
            try:
                yield term(*at)
            except Absent:
                continue

    left, right = text.split(" = ", 1)
    target = re.fullmatch(pattern, left)
    which = (target.lastindex - 1) // 2
    shape, letters = arrays[symbols[which]].shape, (target[2 * which + 2] or "").split(",")
    source = python(re.sub(rf"(?<![a-z_])(?:{pattern})(?![a-z])", call, right))
    source = re.sub(r"(?<=[\w)]) (?=[\w(])", "*", _spell_out_sums(source)).replace("λ*", "lambda ")
    names = FUNCTIONS | dict(zip(letters, index, strict=False)) | {"get": get, "terms": terms}
    try:
        return eval(source, names | {"Σ": sum, "largest": max})
    except Absent:
        return 0


def _spell_out_sums(source):
    """A Σ reaches to the next + or − outside brackets."""
    while match := re.search(r"(Σ|max)_([a-z,]+) ", source):
        end, depth = match.end(), 0
        while end < len(source) and (depth or not source.startswith((")", " + ", " - "), end)):
            depth += (source[end] == "(") - (source[end] == ")")
            end += 1
        name, letters = "Σ" if match[1] == "Σ" else "largest", match[2]
        call = f"{name}(terms(λ {letters}:{source[match.end() : end]},{letters.split(',')}))"
        source = source[: match.start()] + call + source[end:]
    return source

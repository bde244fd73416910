"""Text that stays text in LaTeX, in Markdown and in a terminal that has only ASCII."""

import re
import unicodedata

from .quantity import SPELLED

_LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {c: f"$\\{name}$" for c, name in SPELLED.items()}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "×": r"$\times$", "*": "{*}"}
_LATEX |= {"φ": r"$\varphi$", "′": "$'$", "…": r"\ldots{}", '"': r"\texttt{\char34}"}

_ASCII = SPELLED | {"φ": "phi", "′": "'", "∂": "d", "Σ": "sum", "√": "sqrt", "ᵀ": "^T", "−": "-"}
_ASCII |= {
    "×": "*",
    "½": "(1/2)",
    "⊙": "(.)",
    "≤": "<=",
    "…": "...",
    "\u0302": "hat",
    "₁": "1",
    "₂": "2",
}


def latex_text(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def markdown_text(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", str(text))


def ascii_text(text: str) -> str:
    text = re.sub("[⁰¹²³⁴-⁹]+", lambda run: "^" + unicodedata.normalize("NFKC", run[0]), text)
    return text.translate(str.maketrans(_ASCII)).encode("ascii", "backslashreplace").decode()

"""Text that stays text in LaTeX and in Markdown."""

import re

from nanonet.text import SPELLED

_LATEX = {c: f"\\{c}" for c in "#$%&_{}"} | {c: f"$\\{name}$" for c, name in SPELLED.items()}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "[": "{[}", "]": "{]}"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "×": r"$\times$", "*": "{*}"}
_LATEX |= {"φ": r"$\varphi$", "′": "$'$", "…": r"\ldots{}", '"': r"\texttt{\char34}"}


def latex_text(text: object) -> str:
    return str(text).translate(str.maketrans(_LATEX))


def markdown_text(text: object) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~#]", r"\\\g<0>", str(text))

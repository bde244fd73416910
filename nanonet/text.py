"""Plain text for reports and messages."""

import io
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence

SPELLED = {"δ": "delta", "γ": "gamma", "β": "beta", "μ": "mu", "σ": "sigma", "η": "eta"}
SPELLED |= {"ε": "epsilon", "λ": "lambda", "κ": "kappa", "α": "alpha", "ρ": "rho", "ξ": "xi"}
SPELLED |= {"π": "pi"}
_ASCII = SPELLED | {"φ": "phi", "′": "'", "∂": "d", "Σ": "sum", "√": "sqrt", "ᵀ": "^T", "−": "-"}
_ASCII |= {"×": "*", "½": "(1/2)", "⊙": "(.)", "≤": "<=", "…": "...", "\u0302": "hat"}
_ASCII |= {"₁": "1", "₂": "2"}


def for_console(text: str) -> str:
    """`text`, spelled out in ASCII unless the standard output takes Unicode."""
    if (getattr(sys.stdout, "encoding", None) or "utf").lower().startswith("utf"):
        return text
    text = re.sub("[⁰¹²³⁴-⁹]+", lambda run: "^" + unicodedata.normalize("NFKC", run[0]), text)
    return text.translate(str.maketrans(_ASCII)).encode("ascii", "backslashreplace").decode()


def table(header: Sequence[object], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """Aligned columns: the first `left` of them to the left, the others to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text  # unlike a str, never read as markup

    grid = Table(box=None, pad_edge=False, show_header=any(header))
    for i, title in enumerate(header):
        grid.add_column(Text(str(title)), justify="left" if i < left else "right")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    page = io.StringIO()
    Console(file=page, width=10_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def has_screen() -> bool:
    """Whether standard error is a terminal or a notebook, rather than a file or a pipe."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


def printable(name: object, longest: int = sys.maxsize) -> str:
    """A user's text on one line, with nothing that a terminal would act on."""
    shown = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(name))
    return shown if len(shown) <= longest else shown[: longest - 3] + "..."


def listing(values: Iterable[object], most: int = 10) -> str:
    """The first few values, for an error message."""
    values = list(values)
    more = f" and {len(values) - most} more" if len(values) > most else ""
    return ", ".join(map(repr, values[:most])) + more

"""The result of a gradient check."""

import textwrap
from dataclasses import dataclass

from nanonet.text import for_console, table


@dataclass(frozen=True)
class Finding:
    """How one array's gradient fared. The three values are those of its worst entry."""

    name: str
    passed: bool
    entry: tuple[int, ...] | None = None  # None for a random direction through all the entries
    backward: float = float("nan")
    measured: float = float("nan")
    kinks: int = 0  # entries at a corner of C, where there is no derivative to compare with


@dataclass(frozen=True)
class Fault:
    """A gradient that is wrong when its layer is checked by itself, and the likely reason."""

    path: str  # the layer's place in the subject: "2", "2.layers.0", "loss", or "" for the whole
    layer: str
    finding: Finding
    cause: str  # a key for programs, such as "sign"; "unknown" if no pattern fits
    explanation: str

    def __str__(self) -> str:
        found = self.finding
        place = {"": "", "loss": "the loss, "}.get(self.path, f"layer {self.path}, ")
        lines = [f"Fault in {place}{self.layer}" + (f": ∂C/∂{found.name}" if found.name else "")]
        if found.entry is not None:
            lines.append(
                f"Worst entry {list(found.entry)}: "
                f"backward gives {found.backward:.6g}, measured {found.measured:.6g}."
            )
        return for_console("\n  ".join([*lines, *textwrap.wrap(self.explanation, 94)]))


@dataclass(frozen=True, repr=False)
class GradientReport:
    """True when every gradient is right. It prints as a table, followed by the faults."""

    findings: tuple[Finding, ...]
    faults: tuple[Fault, ...] = ()

    def __bool__(self) -> bool:
        return not self.faults and all(finding.passed for finding in self.findings)

    def __repr__(self) -> str:
        rows = [
            (
                each.name,
                "ok" if each.passed else "WRONG",
                "all" if each.entry is None else list(each.entry),
                f"{each.backward:.6g}".replace("nan", ""),
                f"{each.measured:.6g}".replace("nan", ""),
                each.kinks or "",
            )
            for each in self.findings
        ]
        header = ["gradient of", "", "worst entry", "backward", "measured", "kinks"]
        lines = ["The gradients are right." if self else "The gradient check failed."]
        if rows:
            lines.append(table(header, rows, left=3))
        if any(each.kinks for each in self.findings):
            lines.append("Kinks are corners, such as ReLU's at 0. Backward is right next to them.")
        return for_console("\n".join([*lines, *(f"\n{fault}" for fault in self.faults)]))

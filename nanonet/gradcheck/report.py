"""The result of a gradient check."""

from dataclasses import dataclass

from nanonet.text import table


@dataclass(frozen=True)
class Finding:
    """How one array's gradient fared. The three values are those of its worst entry."""

    name: str
    passed: bool
    entry: tuple[int, ...] | None = None  # None for a random direction through all the entries
    backward: float = float("nan")
    measured: float = float("nan")
    kinks: int = 0  # entries at a corner of C, where there is no derivative to compare with
    note: str = ""


@dataclass(frozen=True, repr=False)
class GradientReport:
    """True when every gradient is right. It prints as a table."""

    findings: tuple[Finding, ...]

    def __bool__(self) -> bool:
        return all(finding.passed for finding in self.findings)

    def __repr__(self) -> str:
        rows = [
            (
                each.name,
                "ok" if each.passed else "WRONG",
                "all" if each.entry is None else list(each.entry),
                f"{each.backward:.6g}",
                f"{each.measured:.6g}",
                each.kinks or "",
            )
            for each in self.findings
        ]
        header = ["gradient of", "", "worst entry", "backward", "measured", "kinks"]
        notes = [f"{each.name}: {each.note}" for each in self.findings if each.note]
        verdict = "The gradients are right." if self else "The gradient check failed."
        return "\n".join([verdict, table(header, rows, left=3), *notes])

"""Results, their targets, and the table that shows them. In every row, less is better."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    text: str  # "{unit}" stands for the row's unit
    holds: Callable[[float, float], bool]  # of our value and the peer's


def times_less(factor: float) -> Target:
    return Target(f"ratio >= {factor:g}", lambda ours, theirs: ours * factor <= theirs)


def at_most(limit: float) -> Target:
    return Target(f"<= {limit:g} {{unit}}", lambda ours, _: ours <= limit)


def under(limit: float) -> Target:
    return Target(f"< {limit:g} {{unit}}", lambda ours, _: ours < limit)


@dataclass(frozen=True)
class Row:
    label: str
    unit: str
    ours: float
    peer: float | None  # uftrace's, or bcc's where the label says so; None for what it cannot do
    target: Target

    @property
    def met(self) -> bool:
        return self.target.holds(self.ours, self.peer or 0)

    def cells(self) -> list[str]:
        return [
            self.label,
            f"{self.ours:.2f} {self.unit:2}",
            "-   " if self.peer is None else f"{self.peer:.2f} {self.unit:2}",
            f"{self.peer / self.ours:.2f}" if self.peer and self.ours > 0 else "-",
            self.target.text.format(unit=self.unit),
            "met" if self.met else "MISSED",
        ]


def render(rows: list[Row]) -> str:
    lines = [["", "callsight", "peer", "ratio", "target", ""], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(line, "<>>><<", widths))
        .rstrip() for line in lines)

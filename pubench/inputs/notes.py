"""What a reader decided, skipped and doubted."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice


@dataclass
class Notes:
    decisions: list[str] = field(default_factory=list)
    """How the input was understood."""
    warnings: list[str] = field(default_factory=list)
    """What may be a fault in the input."""
    counts: dict[str, int] = field(default_factory=dict)
    """How many rows of each kind were left out."""
    node_columns: dict[str, str] = field(default_factory=dict)
    edge_columns: dict[str, str] = field(default_factory=dict)
    skipped_columns: dict[str, str] = field(default_factory=dict)
    """Node columns that are not features, each with the reason."""
    unused_edge_columns: list[str] = field(default_factory=list)

    def column_lines(self) -> list[str]:
        """The columns that were left out, a line for each reason."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.skipped_columns.items():
            by_reason.setdefault(reason, []).append(name)
        lines = [
            f"Skipped {counted(len(names), 'column')} ({reason}): {examples(names, 10)}"
            for reason, names in by_reason.items()
        ]
        if self.unused_edge_columns:
            lines.append(f"Edge columns not used: {examples(self.unused_edge_columns, 10)}")
        return lines


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown(value: object) -> str:
    """A user's text, quoted and short, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def examples(values: Iterable[object], limit: int = 3) -> str:
    some = list(islice(values, limit + 1))
    return ", ".join(map(shown, some[:limit])) + (" and more" if len(some) > limit else "")

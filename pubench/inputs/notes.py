"""What the reader decided, skipped and doubted."""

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
    """How many rows of each kind were left out or merged."""
    made: set[str] = field(default_factory=set)
    """What the input lacked, and was made from the rest: `edge` or `feature`."""
    node_columns: dict[str, str] = field(default_factory=dict)
    """What each feature column holds: number, date, category or words."""
    edge_columns: dict[str, str] = field(default_factory=dict)
    """What each edge column serves as: weight, time, type or number."""
    skipped_columns: dict[str, str] = field(default_factory=dict)
    """Node columns that are not features, each with the reason."""
    skipped_edge_columns: dict[str, str] = field(default_factory=dict)

    @property
    def unused_edge_columns(self) -> list[str]:
        return list(self.skipped_edge_columns)

    def column_lines(self) -> list[str]:
        """The columns that were left out, a line for each reason."""
        groups: dict[tuple[str, str], list[str]] = {}
        tables = {"column": self.skipped_columns, "edge column": self.skipped_edge_columns}
        for noun, skipped in tables.items():
            for name, reason in skipped.items():
                groups.setdefault((noun, reason), []).append(name)
        return [
            f"Skipped {counted(len(names), noun)} ({reason}): {examples(names, 10)}"
            for (noun, reason), names in groups.items()
        ]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def shown(value: object) -> str:
    """A user's text, quoted and short, with control characters escaped."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def examples(values: Iterable[object], limit: int = 3) -> str:
    some = list(islice(values, limit + 1))
    return ", ".join(map(shown, some[:limit])) + (" and more" if len(some) > limit else "")

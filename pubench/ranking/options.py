"""The options of `rank`, beyond those that say how to read the input."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pubench.inputs.options import ReadOptions


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]


Destination = Annotated[Path, AfterValidator(Path.expanduser)]


class RankOptions(ReadOptions):
    method: Any = "crossfit"
    """A name with parameters in brackets, or a `Method` class or instance. So is `compare`."""
    compare: Annotated[list[Any], BeforeValidator(_as_list)] = Field(default_factory=list)
    reviewed: Annotated[list[Any], BeforeValidator(_as_list)] = Field(default_factory=list)
    prior: Annotated[float, Field(gt=0, lt=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    device: str = "auto"
    plugins: Annotated[list[Path], BeforeValidator(_as_list)] = Field(default_factory=list)
    out: Destination | None = None
    summary: Destination | None = None
    queue: Destination | None = None
    queue_size: Annotated[int, Field(ge=1)] = 100
    report: Destination | None = None
    progress: bool = False

    @property
    def destinations(self) -> dict[str, Path]:
        """The files to write, by what they hold."""
        paths = {
            "list": self.out,
            "summary": self.summary,
            "queue": self.queue,
            "report": self.report,
        }
        return {role: path for role, path in paths.items() if path is not None}

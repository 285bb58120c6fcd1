"""Why an attempt at a job went wrong."""

import re
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

# torch's allocators, CUDA's libraries, C++ and the system each have words of their own.
OUT_OF_MEMORY = re.compile(
    r"out of memory|(can't|cannot) allocate memory|bad_alloc|ALLOC_FAILED", re.IGNORECASE
)


@dataclass(frozen=True)
class Failure:
    error: str
    status: Literal["failed", "oom"] = "failed"
    timed_out: bool = False

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """The failure that an exception stands for."""
        return cls(explain(error), "oom" if _is_out_of_memory(error) else "failed")


def _is_out_of_memory(error: BaseException) -> bool:
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return True
    return isinstance(error, RuntimeError | OSError) and bool(OUT_OF_MEMORY.search(str(error)))


def explain(error: BaseException) -> str:
    """The error, and the last line outside pubench and Python's libraries that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    core, standard = Path(__file__).parents[1], Path(traceback.__file__).parent
    outside = [f for f in frames if not Path(f.filename).is_relative_to(core)]
    own = [
        frame
        for frame in outside
        if "-packages" not in frame.filename and not frame.filename.startswith((f"{standard}", "<"))
    ] or outside[:1]
    where = f" (at {own[-1].filename}:{own[-1].lineno}, in {own[-1].name})" if own else ""
    return f"{type(error).__name__}: {error}{where}"

"""A progress display on standard error: a live bar on a terminal, and a line a step in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

WORTH_SAYING = 5  # seconds


@dataclass
class Steps:
    """The time left is that of the fits still to come, each taken to last as long as the last."""

    total: int
    visible: bool
    done: int = 0
    fits_left: int = 0
    seconds_per_fit: float = 0.0

    @contextmanager
    def step(self, description: str, fits: int = 0) -> Iterator[None]:
        console, start = Console(stderr=True), time.monotonic()
        text = f"[{self.done + 1}/{self.total}] {description}"
        left = TimeLeft(start + self.fits_left * self.seconds_per_fit)
        live = self.visible and console.is_interactive
        if self.visible and not live:
            console.out(f"{text} {left}".strip(), highlight=False)
        label = TextColumn("{task.description}", markup=False)
        columns = (SpinnerColumn(), label, BarColumn(), TimeElapsedColumn(), "{task.fields[left]}")
        bar = Progress(*columns, console=console, transient=True)
        bar.add_task(text, total=self.total, completed=self.done, left=left)
        with bar if live else nullcontext():
            yield
        self.done += 1
        if fits:
            self.fits_left -= fits
            self.seconds_per_fit = (time.monotonic() - start) / fits


@dataclass(frozen=True)
class TimeLeft:
    end: float

    def __str__(self) -> str:
        seconds = self.end - time.monotonic()
        if seconds < WORTH_SAYING:
            return ""
        amount = f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"
        return f"(about {amount} left)"

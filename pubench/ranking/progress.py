"""A progress display on standard error: a live bar on a terminal, and a line a step in a log."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn


@dataclass
class Steps:
    total: int
    visible: bool
    done: int = 0

    @contextmanager
    def step(self, description: str) -> Iterator[None]:
        console = Console(stderr=True)
        text = f"[{self.done + 1}/{self.total}] {description}"
        live = self.visible and console.is_interactive
        if self.visible and not live:
            console.out(text, highlight=False)
        label = TextColumn("{task.description}", markup=False)
        columns = (SpinnerColumn(), label, BarColumn(), TimeElapsedColumn())
        bar = Progress(*columns, console=console, transient=True)
        bar.add_task(text, total=self.total, completed=self.done)
        with bar if live else nullcontext():
            yield
        self.done += 1

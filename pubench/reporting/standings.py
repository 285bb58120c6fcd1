"""Who wins, where, by how much and at what cost."""

from statistics import fmean, geometric_mean, median

from pubench.reporting import formats
from pubench.reporting.formats import NOT_RUN, mean_text, number_text
from pubench.reporting.frame import Frame, machine, setting_names
from pubench.reporting.published import Published
from pubench.reporting.statistics import differences, judge, mean_ranks
from pubench.reporting.table import Entry, Table
from pubench.results.cell import Cell

NOTES = (
    "Mean rank: 1 plus the number of methods ahead. Each pair of methods is compared only on the "
    "settings, datasets and seeds that both ran, so skipping a dataset earns nothing.",
    "Seeds that train together share their time equally. A worker's first run of a method may "
    "also count the loading of its code.",
)


class Standings:
    """The methods of one task by one metric. A contest is a dataset in a setting."""

    def __init__(self, task: Frame, metric: str) -> None:
        self.task, self.name, self.metric = task, metric, task.metrics[metric]
        self.settings = dict(zip(task.settings, setting_names(task.settings), strict=True))
        self.columns = {(s, d): s.column(d, metric) for s in task.settings for d in s.datasets}
        judged = {contest: judge(column, self.metric) for contest, column in self.columns.items()}
        self.verdicts = {contest: verdict for contest, verdict in judged.items() if verdict}
        self.ranks = mean_ranks(self.columns.values(), self.metric)

    def headline(self) -> str:
        if not self.verdicts:
            return f"No two methods have {self.metric.title} on the same dataset and setting."
        first, second, *_ = self.ranks
        entered, won, clearly = self._tally(first)
        place = "shares first place" if self.ranks[first] == self.ranks[second] else "ranks first"
        text = (
            f"{first} {place} by {self.metric.title}. It has the best mean in {won} of {entered} "
            f"contest{'s' if entered > 1 else ''}, and a significant lead in {clearly or 'none'}."
        )
        if (gap := self._gap(second, first)) is not None:
            side = "behind" if (gap > 0) == self.metric.lower_is_better or not gap else "ahead"
            unit = " points" if self.metric.percent else ""
            size = number_text(abs(gap), self.metric)
            text += f" Next in rank is {second}, {size}{unit} {side} on average."
        timed = Frame(c for c in self.task.cells if c.label == first and c.cost is not None)
        cells = max((each.cells for each in timed.split(machine)), key=len)
        seconds = seconds_text(median(cell.cost or 0 for cell in cells))
        return f"{text} The median run of {first} takes {seconds} {machine(cells[0])}."

    def tables(self) -> list[Table]:
        return [self._methods(), self._winners()] if self.verdicts else []

    def records(self, published: Published | None) -> Table:
        """Published records, each beside the best mean of the first setting that it fits."""
        rows, shown = [], []
        for (setting, dataset), verdict in self.verdicts.items():
            best, name = verdict.best[0], self.settings[setting]
            identity = {"dataset": dataset, **setting.on(dataset)[best].setting}
            for record in published.matching(identity) if published else ():
                if self.name in record and record not in shown:
                    shown.append(record)
                    ours = formats.score_entries(setting, dataset, self.name)[best].text
                    theirs = mean_text(
                        record[self.name], record.get(f"{self.name}_std"), self.metric
                    )
                    credit = (record.get(column, "") for column in ("method", "source"))
                    rows.append(
                        [f"{dataset} ({name})" if name else dataset, ours, best, theirs, *credit]
                    )
        headings = ["Dataset", "Best here", "By", "Published", "By", "Source"]
        note = (
            "The published values are from other splits than ours. They were not measured here, "
            "and count in no rank or test."
        )
        return Table.of(f"{self.metric.title} beside published records", headings, rows, note)

    def _methods(self) -> Table:
        first, rows = next(iter(self.ranks)), []
        for label, rank in self.ranks.items():
            entered, won, clearly = self._tally(label)
            gap = self._gap(label, first)
            score = "n/a" if gap is None else number_text(gap, self.metric, "+")
            against = [score, self._time_ratio(label, first)] if label != first else ["", ""]
            rows.append([label, f"{rank:.2f}", f"{won} of {entered}", str(clearly), *against])
        headings = ["Method", "Mean rank", "Best mean", "Significant lead"]
        headings += [f"{self.metric.title} against {first}", f"Time against {first}"]
        names = "; ".join(name or "default" for name in self.settings.values())
        note = (
            f"A contest is a dataset in a setting ({names}). The last two columns are averages "
            "over the contests that both methods ran, and the times are from the same machine."
        )
        return Table.of(f"The methods by {self.metric.title}", headings, rows, note)

    def _winners(self) -> Table:
        def winner(setting: Frame, dataset: str) -> Entry | str:
            if not (verdict := self.verdicts.get((setting, dataset))):
                return ""
            text = f"{', '.join(verdict.best)} {number_text(verdict.margin, self.metric, '+')}"
            if verdict.significant:
                return Entry(text, "lead")
            return f"{text} ?" if verdict.too_few_seeds else text

        datasets = sorted(self.task.datasets, key=str.casefold)
        rows = [[dataset, *(winner(s, dataset) for s in self.settings)] for dataset in datasets]
        names = (
            f"{name or 'default'} ({len(s.labels)} methods)" for s, name in self.settings.items()
        )
        unsure = any(verdict.too_few_seeds for verdict in self.verdicts.values())
        notes = ["?: too few seeds to tell."] if unsure else []
        caption = f"The best {self.metric.title} in each contest, and its margin over the next"
        return Table.of(caption, ["Dataset", *names], rows, *notes)

    def _tally(self, label: str) -> tuple[int, int, int]:
        """How many contests a method entered, won, and won significantly."""
        entered = [v for contest, v in self.verdicts.items() if label in self.columns[contest]]
        won = [verdict.significant for verdict in entered if label in verdict.best]
        return len(entered), len(won), sum(won)

    def _gap(self, label: str, other: str) -> float | None:
        paired = [differences(c.get(label, {}), c.get(other, {})) for c in self.columns.values()]
        return fmean(map(fmean, filter(None, paired))) if any(paired) else None

    def _time_ratio(self, label: str, other: str) -> str:
        pairs = ((s.on(d).get(label), s.on(d).get(other)) for s, d in self.columns)
        ratios = [
            a.cost / b.cost
            for a, b in pairs
            if a and b and a.cost and b.cost and machine(a) == machine(b)
        ]
        return f"{seconds_text(geometric_mean(ratios))}×" if ratios else "n/a"


def ranked_table(setting: Frame, metric: str) -> Table:
    """One setting's scores, best rank first. A method that never gives the metric is left out."""
    columns = (setting.column(dataset, metric) for dataset in setting.datasets)
    ranks = mean_ranks(columns, setting.metrics[metric])
    finished = {cell.label for cell in setting.cells if cell.status == "ok"}
    scores = formats.grid_table(setting, [metric], formats.score_entries)
    entries = {label.text: row for label, *row in scores.rows}
    rows: list[list[Entry | str]]
    rows = [[label, f"{rank:.2f}", *entries[label]] for label, rank in ranks.items()]
    rows += [[label, "n/a", *row] for label, row in entries.items() if label not in finished]
    headings = ["Method", "Mean rank", *setting.datasets]
    notes = formats.score_notes(setting, [metric])
    return Table.of(setting.metrics[metric].title, headings, rows, *notes)


def time_table(setting: Frame) -> Table:
    """The mean time of a run. Times from several machines each carry their machine's number."""
    machines = list(dict.fromkeys(machine(c) for c in setting.cells if c.cost is not None))
    numbers = {name: f" ({at})" for at, name in enumerate(machines, 1)} if len(machines) > 1 else {}

    def entry(cell: Cell | None) -> Entry | str:
        if cell is None or cell.cost is None:
            return formats.status_text(cell) if cell else NOT_RUN
        return seconds_text(cell.cost) + numbers.get(machine(cell), "")

    columns = [setting.on(dataset) for dataset in setting.datasets]
    rows = [[label, *(entry(cells.get(label)) for cells in columns)] for label in setting.labels]
    units = ", or ".join(name + numbers.get(name, "") for name in machines) or "seconds"
    notes = ["Times from different machines do not compare."] if numbers else []
    return Table.of(f"Time a run, in {units}", ["Method", *setting.datasets], rows, *notes)


def seconds_text(seconds: float) -> str:
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"

"""Who wins, where, by how much and at what cost; and the Markdown page of a board that says so."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean, median

from pubench.reporting import formats
from pubench.reporting.formats import NOT_RUN, mean_text, number_text
from pubench.reporting.frame import Frame, machine, reading_order, setting_names
from pubench.reporting.published import Published
from pubench.reporting.statistics import differences, judge, mean_ranks
from pubench.reporting.table import Entry, Table, escape_markdown
from pubench.results.cell import Cell
from pubench.results.record import Record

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
            f"{first} {place} by {self.metric.title}. It has the best mean in {won} of its "
            f"{entered} contests, and a significant lead in {clearly}."
        )
        if (gap := self._gap(second, first)) is not None:
            side = "behind" if (gap > 0) == self.metric.lower_is_better or not gap else "ahead"
            unit = " points" if self.metric.percent else ""
            text += (
                f" Next is {second}, {number_text(abs(gap), self.metric)}{unit} {side} on average."
            )
        timed = Frame(
            cell for cell in self.task.cells if cell.label == first and cell.cost is not None
        )
        cells = max((each.cells for each in timed.split(machine)), key=len)
        seconds = seconds_text(median(cell.cost or 0 for cell in cells))
        return f"{text} The median run of {first} takes {seconds} {machine(cells[0])}."

    def tables(self) -> list[Table]:
        return [self._methods(), self._winners()] if self.verdicts else []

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
        note = (
            "A contest is a dataset in a setting. The last two columns are averages "
            "over the contests that both methods ran, and the times are from the same machine."
        )
        return Table.of(f"The methods by {self.metric.title}", headings, rows, note)

    def _winners(self) -> Table:
        def winner(setting: Frame, dataset: str) -> Entry:
            if not (verdict := self.verdicts.get((setting, dataset))):
                return Entry("")
            text = f"{', '.join(verdict.best)} {number_text(verdict.margin, self.metric, '+')}"
            if verdict.significant:
                return Entry(text, "lead")
            return Entry(f"{text} ?" if verdict.too_few_seeds else text)

        settings, datasets = self.task.settings, sorted(self.task.datasets, key=str.casefold)
        rows = [
            [dataset, *(winner(setting, dataset) for setting in settings)] for dataset in datasets
        ]
        names = zip(setting_names(settings), settings, strict=True)
        headings = ["Dataset", *(f"{n or 'default'} ({len(s.labels)} methods)" for n, s in names)]
        unsure = any(verdict.too_few_seeds for verdict in self.verdicts.values())
        notes = ["?: too few seeds to tell."] if unsure else []
        caption = f"The best {self.metric.title} in each contest, and its margin over the next"
        return Table.of(caption, headings, rows, *notes)  # type: ignore[arg-type]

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
    rows = [[label, f"{rank:.2f}", *entries[label]] for label, rank in ranks.items()]
    rows += [[label, "n/a", *row] for label, row in entries.items() if label not in finished]
    headings, notes = (
        ["Method", "Mean rank", *setting.datasets],
        formats.score_notes(setting, [metric]),
    )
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


def records_table(task: Frame, name: str, published: Published) -> Table:
    """Published records, beside the best mean here."""
    metric, rows = task.metrics[name], []
    for setting, setting_name in zip(task.settings, setting_names(task.settings), strict=True):
        for dataset in setting.datasets:
            column = setting.column(dataset, name)
            best = judge(column, metric)
            label = best.best[0] if best else next(iter(column), "")
            ours = formats.score_entries(setting, dataset, name)[label].text if label else "n/a"
            identity = {"dataset": dataset, **next(iter(setting.on(dataset).values())).setting}
            for record in published.matching(identity):
                if name in record:
                    theirs = mean_text(record[name], record.get(f"{name}_std"), metric)
                    place = f"{dataset} ({setting_name})" if setting_name else dataset
                    source = record.get("source", published.source)
                    rows.append([place, ours, label, theirs, record.get("method", ""), source])
    headings = ["Dataset", "Best here", "By", "Published", "By", "Source"]
    note = (
        "The published values are their authors', from other splits than ours. They were not "
        "measured here, and count in no rank or test."
    )
    return Table.of(f"{metric.title} beside published records", headings, rows, note)


def seconds_text(seconds: float) -> str:
    return f"{seconds:.2g}" if seconds < 10 else f"{seconds:.0f}"


def board_page(
    cells: Sequence[Cell],
    *,
    title: str,
    description: str,
    command: str,
    metrics: Sequence[str] = (),
    published: Published | None = None,
) -> str:
    """A board as Markdown. The summary is by its first metric, and `description` is Markdown."""
    frame = Frame(sorted(cells, key=reading_order))
    summary, sections = [], []
    for task in frame.tasks:
        shown = [name for name in metrics if name in task.metrics]
        shown = shown or list(task.cells[0].protocol.default_metrics)
        standings = Standings(task, shown[0])
        lead_in = f"{task.cells[0].task.upper()}: " if len(frame.tasks) > 1 else ""
        tables = [*standings.tables(), records_table(task, shown[0], published or Published())]
        summary += [f"**{escape_markdown(lead_in + standings.headline())}**", *_markdown(tables)]
        sections += [part for setting in task.settings for part in _section(setting, shown)]
    made = {f"Made on {environment(r)}.": None for cell in frame.cells for r in cell.records}
    notes = [*NOTES, " ".join(formats.dataset_notes(frame)), *made]
    parts = [f"# {escape_markdown(title)}", *summary, "## About this board", description.strip()]
    parts += [
        "This command writes the page, and beside it the value for each seed:",
        f"    {command}",
    ]
    parts += [*sections, "## Notes", "\n".join(f"- {escape_markdown(n)}" for n in notes if n)]
    return "\n\n".join(filter(None, parts)) + "\n"


def environment(record: Record) -> str:
    versions = ", ".join(f"{name} {number}" for name, number in record.provenance.versions.items())
    return f"{record.provenance.hardware} ({record.run.device_type}) with {versions}"


def _section(setting: Frame, metrics: Sequence[str]) -> list[str]:
    first, *others = (ranked_table(setting, metric) for metric in metrics)
    return [
        f"## {escape_markdown(setting.title)}",
        escape_markdown(formats.sampling(setting)),
        *_markdown([first]),
        "<details><summary>Other metrics, times and warnings</summary>",
        *_markdown([*others, time_table(setting)]),
        "\n".join(f"- {escape_markdown(warning)}" for warning in formats.warnings(setting)),
        "</details>",
    ]


def _markdown(tables: Sequence[Table]) -> list[str]:
    return [table.markdown() for table in tables if table.rows]

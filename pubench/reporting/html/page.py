"""The report's content, and filling the template with it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from pubench.plan.specs import format_spec
from pubench.reporting.html.arranging import arrange
from pubench.reporting.html.charts import Charts, Figure
from pubench.reporting.layout import STATUS_TEXT, by_dataset, by_setting, caption, warnings
from pubench.reporting.published import Published, comparison_table
from pubench.reporting.standings import rank_notes, ranked_table, time_table
from pubench.reporting.table import Entry, Table
from pubench.results.cell import Cell
from pubench.results.record import Record
from pubench.tasks import TASKS

Reproduction = tuple[str, list[Cell], Published]


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    table: Table
    figures: list[Figure]
    more_tables: list[Table] = field(default_factory=list)


def render_report(cells: Sequence[Cell], reproductions: Iterable[Reproduction] = ()) -> str:
    groups = arrange(cells)
    arranged = [cell for group in groups for cell in group]
    charts = Charts(arranged)
    environment = Environment(
        loader=PackageLoader("pubench.reporting.html"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"column_groups": _column_groups}
    records = [record for cell in cells for record in cell.records]
    return environment.get_template("report.html").render(
        version=version("pubench"),
        counts={
            "run": len(records),
            "method": len({(cell.task, cell.method) for cell in cells}),
            "dataset": len({cell.dataset for cell in cells}),
        },
        failed=sum(record.status != "ok" for record in records),
        notes=rank_notes(),
        settings=[_setting(group, charts) for group in groups],
        published=[section for each in reproductions for section in _published(*each)],
        label_rates=list(charts.against_label_rate(arranged)),
        failures=_failures(cells),
        provenance=[_machines(records), _datasets(cells), _parameters(cells)],
    )


def _setting(cells: list[Cell], charts: Charts) -> Section:
    title, _, text = caption(cells).partition(". ")
    task, datasets = TASKS[cells[0].task], list(by_dataset(cells))
    metrics = dict.fromkeys([*task.default_metrics, *task.metrics])
    first, *others = (ranked_table(cells, metric, datasets) for metric in metrics)
    others = [table for table in [*others, time_table(cells, datasets)] if table.rows]
    figures = [charts.spread(cells), charts.against_time(cells)]
    return Section(title, text, replace(first, notes=warnings(cells)), figures, others)


def _published(name: str, cells: list[Cell], published: Published) -> Iterator[Section]:
    charts = Charts(cells)
    for group in by_setting(cells):
        table = comparison_table(group, published)
        title, _, text = table.caption.partition(". ")
        figures = [charts.against_published(group, published)]
        yield Section(f"{name}, {title}", text, replace(table, caption=""), figures)


def _failures(cells: Sequence[Cell]) -> Table:
    seeds = defaultdict(list)
    for cell in cells:
        for record in cell.failures:
            what = (cell.label, cell.dataset, cell.protocol.describe(), STATUS_TEXT[record.status])
            seeds[*what, record.error].append(str(record.run.seed))
    rows = [(*what, ", ".join(at), error) for (*what, error), at in seeds.items()]
    return _listing("", ["Method", "Dataset", "Setting", "Status", "Seeds", "Error"], rows)


def _machines(records: Sequence[Record]) -> Table:
    times = defaultdict(list)
    for record in records:
        made = record.provenance
        versions = ", ".join(f"{name} {number}" for name, number in made.versions.items())
        where = (made.hardware, record.run.device_type, str(made.threads), versions)
        times[where].append(made.finished[:16].replace("T", " "))
    rows = [(*where, str(len(at)), min(at), max(at)) for where, at in times.items()]
    headings = ["Hardware", "Device", "Threads", "Versions", "Runs", "First (UTC)", "Last (UTC)"]
    return _listing("Machines", headings, rows)


def _datasets(cells: Sequence[Cell]) -> Table:
    rows = {(cell.dataset, cell.records[0].run.data) for cell in cells}
    return _listing("Datasets", ["Dataset", "Hash of the content"], sorted(rows))


def _parameters(cells: Sequence[Cell]) -> Table:
    rows = {
        (c.label, c.task, c.records[0].run.code[:12], format_spec("", c.params)[1:-1])
        for c in cells
    }
    spaced = [(*row, params.replace(",", ", ")) for *row, params in sorted(rows)]
    return _listing("Methods", ["Method", "Task", "Hash of the source", "Parameters"], spaced)


def _listing(title: str, headings: list[str], rows: Iterable[Sequence[str]]) -> Table:
    return Table(title, [("", text) for text in headings], [list(map(Entry, row)) for row in rows])


def _column_groups(table: Table) -> list[tuple[str, int]]:
    """Each run of columns in one group, with its length. Empty if no column has a group."""
    groups = [(name, len(list(run))) for name, run in groupby(g for g, _ in table.columns)]
    return groups if any(name for name, _ in groups) else []

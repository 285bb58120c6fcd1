"""The figures of the GRAB paper that show its scores."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pubench import Cell, Chart, Design, Method, Panel, Scope, experiment
from pubench_papers.grab_protocol import (
    DATASETS,
    FEW_SEEDS,
    METHODS,
    SPLIT_SEED,
    accepted,
    is_cora,
    paper_params,
)

LABEL_RATES = [0.2, 0.3, 0.4, 0.5]
SWEEPS: dict[str, tuple[str, list[float]]] = {
    "hidden": ("Width of the GCN", [16, 32, 64, 128]),
    "layers": ("Layers of the GCN", [2, 3, 4, 5]),
    "epsilon": ("Homophily ε", [0.6, 0.7, 0.8, 0.9]),
}


@experiment(task="pu", methods=METHODS, datasets=DATASETS, seeds=FEW_SEEDS)
def figure1(scope: Scope) -> Design:
    """GRAB, Figure 1: F1 against the label rate."""

    def chart(cells: Sequence[Cell]) -> Chart:
        points = [_scores(cell, label_rate=cell.setting["label_rate"]) for cell in cells]
        panel = Panel("label_rate", "f1", "Share of the positives labeled", "F1 (%)", scale=100)
        return Chart(f"F1 against the label rate, prior unknown. {_spread(cells)}", points, [panel])

    cells = scope.plan(paper_params, label_rate=LABEL_RATES, split_seed=SPLIT_SEED)
    return Design(scope.limit(cells, "lsdan", runs_on=is_cora), chart=chart)


@experiment(task="pu", methods="grab", datasets=DATASETS, seeds=FEW_SEEDS)
def figure2(scope: Scope) -> Design:
    """GRAB, Figure 2: loss, F1 and estimated prior by round."""

    def chart(cells: Sequence[Cell]) -> Chart:
        # A line for each seed: they stop at different rounds, so a mean would change its members.
        points = [
            {**_names(cell), "seed": record.run.seed, **step}
            for cell in cells
            for record in cell.records
            for step in _rounds(record.trace)
        ]
        panel = partial(Panel, "round", x_label="Round", ring="lowest_loss")
        panels = [
            panel("loss", y_label="Loss"),
            panel("f1", y_label="F1 (%)", scale=100),
            panel("prior", y_label="Estimated prior", reference="true_prior"),
        ]
        caption = (
            "A line for each seed. GRAB returns the round of lowest loss. The true prior counts "
            "only the unlabeled nodes whose class is known."
        )
        return Chart(caption, points, panels)

    note = "The figure shows only methods that work in rounds."
    return Design(scope.plan(paper_params, split_seed=SPLIT_SEED), [note], chart)


@experiment(task="pu", methods="grab", datasets=DATASETS, seeds=FEW_SEEDS)
def figure4(scope: Scope) -> Design:
    """GRAB, Figure 4: width, depth and homophily, varied one at a time."""

    def params(change: dict[str, float], method: type[Method], dataset: str) -> dict[str, Any]:
        return paper_params(method, dataset) | accepted(method, change)

    def chart(cells: Sequence[Cell]) -> Chart:
        points = [
            _scores(cell, label=label, parameter=name, value=cell.params[name])
            for cell in cells
            for label, name in [swept[cell.label]]
        ]
        panel = partial(Panel, "value", "f1", y_label="F1 (%)", scale=100)
        panels = [
            panel(text, where={"parameter": name}, log_x=name == "hidden")
            for name, (text, _) in SWEEPS.items()
            if any(point["parameter"] == name for point in points)
        ]
        return Chart(f"One parameter varied at a time. {_spread(cells)}", points, panels)

    cells, swept = [], {}
    for name, (_, values) in SWEEPS.items():
        for value in values:
            for cell in scope.plan(partial(params, {name: value}), split_seed=SPLIT_SEED):
                # A method may lack the parameter, or the user may have fixed it.
                if cell.row.params.get(name) == value:
                    cells.append(cell.named(f"{cell.row.label}, {name}={value}"))
                    swept[cells[-1].row.label] = (cell.row.label, name)
    note = f"A method is varied in those of these parameters that it has: {', '.join(SWEEPS)}."
    return Design(cells, [note], chart)


def _rounds(trace: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    losses = {number: step["loss"] for number, step in enumerate(trace) if step["loss"] is not None}
    lowest = min(reversed(losses), key=losses.__getitem__, default=None)
    return [{"round": n, **step, "lowest_loss": n == lowest} for n, step in enumerate(trace)]


def _names(cell: Cell) -> dict[str, Any]:
    return {"dataset": cell.dataset, "method": cell.method, "label": cell.label}


def _scores(cell: Cell, **columns: Any) -> dict[str, Any]:
    point = {**_names(cell), **columns, "seeds": len(cell.seeds)}
    metrics = cell.summary()["metrics"]
    for name in ("f1", "accuracy"):
        point |= {name: metrics[name]["mean"], f"{name}_std": metrics[name]["std"]}
    return point


def _spread(cells: Sequence[Cell]) -> str:
    seeds = len(cells[0].seeds)
    return f"Mean ± standard deviation over {seeds} seed{'s' * (seeds > 1)}."

"""From the names of experiments to their planned cells. Nothing is run here."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pubench.core.errors import UsageError, unknown
from pubench.core.registry import Registry, name_key
from pubench.experiments.experiment import Design, Experiment
from pubench.experiments.scope import Scope
from pubench.plan.sources import Source, find_sources
from pubench.plan.specs import Spec, parse_specs

log = logging.getLogger("pubench")
ALL = "all"


@dataclass(frozen=True)
class PlannedExperiment:
    """`design.cells` is what would run, and `experiment.published` holds the paper's values."""

    name: str
    experiment: Experiment
    design: Design


def plan_experiments(
    registry: Registry,
    names: str | Iterable[str],
    methods: str | Iterable[str] | None = None,
    datasets: Any = None,
    seeds: int | Iterable[int] | None = None,
) -> list[PlannedExperiment]:
    """Plan the named experiments, or `all`, with any of their defaults replaced.

    A method or dataset goes to those of the experiments that list it. If none does, it joins all
    those of its task. An experiment that is left with nothing is skipped.
    """
    chosen = _find(registry, names)
    asked = {"methods": methods, "datasets": datasets, "seeds": seeds}
    given = frozenset(name for name, value in asked.items() if value is not None)
    specs = None if methods is None else _share_methods(registry, chosen, parse_specs(methods))
    sources = _share_datasets(registry, chosen, datasets)
    seeds = list(seeds) if isinstance(seeds, Iterable) else seeds
    planned = []
    for name, experiment in chosen.items():
        own = parse_specs(experiment.methods) if specs is None else specs[name]
        if not sources[name] or (experiment.methods and not own):
            log.info(f"Skipping {name}, which has none of the chosen methods or datasets.")
            continue
        own_seeds = experiment.seeds if seeds is None else seeds
        scope = Scope(registry, experiment.task, own, sources[name], own_seeds, given)
        design = experiment.function(scope)
        if not isinstance(design, Design):
            raise UsageError(f"The experiment {name} must return a pubench.Design.")
        planned.append(PlannedExperiment(name, experiment, design))
    if not planned:
        raise UsageError("No experiment has both a chosen method and a chosen dataset.")
    return planned


def _find(registry: Registry, names: str | Iterable[str]) -> dict[str, Experiment]:
    texts, catalog = [names] if isinstance(names, str) else names, registry.experiments
    entries = []
    for name in (part.strip() for text in texts for part in text.split(",")):
        if entry := catalog.named(name):
            entries.append(entry)
        elif name_key(name) == ALL:
            entries += catalog.working()
        else:
            raise unknown("experiment", name, [ALL, *(entry.name for entry in catalog)])
    for entry in entries:
        if not isinstance(entry.value, Experiment):
            raise UsageError(
                f"Plugin {entry.plugin} offers {entry.name}, which lacks @pubench.experiment(...)."
            )
    return {entry.name: entry.value for entry in entries}


def _share_methods(
    registry: Registry, chosen: dict[str, Experiment], specs: Sequence[Spec]
) -> dict[str, list[Spec]]:
    if not specs:
        raise UsageError("No method was given.")
    shares: dict[str, list[Spec]] = {name: [] for name in chosen}
    for spec in specs:
        tasks = registry.tasks_of(spec.name)
        fitting = {name: each for name, each in chosen.items() if each.task in tasks}
        if not fitting:
            needed = " or ".join(dict.fromkeys(each.task for each in chosen.values()))
            raise UsageError(
                f"{spec.name} is for {' or '.join(tasks)}, but {', '.join(chosen)} takes methods "
                f"for {needed}."
            )
        key = name_key(registry.methods[tasks[0]][spec.name].name)
        listing = [
            name
            for name, each in fitting.items()
            if key in {name_key(own.name) for own in parse_specs(each.methods)}
        ]
        for name in listing or fitting:
            shares[name].append(spec)
    return shares


def _share_datasets(
    registry: Registry, chosen: dict[str, Experiment], datasets: Any
) -> dict[str, list[Source]]:
    loaded: dict[str, Source] = {}  # one copy of each graph, however many experiments use it
    own = {
        name: [loaded.setdefault(s.name, s) for s in find_sources(registry, each.datasets)]
        for name, each in chosen.items()
    }
    if datasets is None:
        return own
    shares: dict[str, list[Source]] = {name: [] for name in chosen}
    for source in find_sources(registry, datasets):
        listing = [name for name in chosen if loaded.get(source.name) in own[name]]
        for name in listing or chosen:
            shares[name].append(source)
    return shares

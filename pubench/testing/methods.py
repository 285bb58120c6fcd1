"""The checks of a method. Each takes an instance and a task's name, and raises on a fault."""

import copy
import io
import json
import pickle
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import SkipTest

import numpy as np

from pubench.core.arrays import dense
from pubench.core.errors import UsageError
from pubench.core.memo import remembering
from pubench.core.method import Method, Prediction, Problem
from pubench.core.specs import expand
from pubench.testing.cases import (
    ROUNDING,
    SEED,
    ContractError,
    difference,
    draw,
    fit,
    fit_alone,
    fit_together,
    generate_graph,
    setting_for,
    with_isolated_nodes,
    with_other_hidden_labels,
)

BATCH_ROUNDING = 1e-4  # a batched float32 product may add up in another order


def check_parameters(method: Method, task: str = "pu") -> None:
    """Workers can rebuild the method from JSON, and its `grid` and `quick` values are valid."""
    cls = type(method)
    if cls(**json.loads(json.dumps(method.params))).model_dump() != method.model_dump():
        raise ContractError("its parameters change when they are written as JSON and read back")
    for source, points in (("quick", [cls.quick]), ("grid", expand(cls.grid))):
        for point in points:
            try:
                cls.configure(cls.__name__, {**method.params, **point})
            except UsageError as error:
                raise ContractError(f"in its {source}: {error}") from None


def check_valid_outputs(method: Method, task: str = "pu") -> None:
    """The task can score the prediction, with dense or sparse features and 2 or 3 classes."""
    for graph in (generate_graph(), generate_graph(classes=2, words=True)):
        fit(method, draw(method, task, graph))


def check_same_seed(method: Method, task: str = "pu") -> None:
    """A seed gives the same result again, after a fit on another graph."""
    first = fit(method, draw(method, task))
    fit(method, draw(method, task, generate_graph(seed=1), seed=SEED + 1))
    if moved := difference(first, fit(method, draw(method, task))):
        raise ContractError(
            f"{moved} between two fits with one seed. Draw from problem.seed, and keep no state"
        )


def check_inputs_unchanged(method: Method, task: str = "pu") -> None:
    """A fit changes neither the problem nor the method's parameters."""
    for words in (False, True):
        split = draw(method, task, generate_graph(words=words))
        problem = split.problem()
        before = copy.deepcopy(_inputs(method, problem))
        fit(method, split, problem)
        after = _inputs(method, problem)
        if changed := [name for name in before if not np.array_equal(before[name], after[name])]:
            raise ContractError(f"the fit changed {', '.join(changed)}. Work on a copy")


def check_pickling(method: Method, task: str = "pu") -> None:
    """After a fit, pickled copies of the method and the problem give the same result."""
    first = fit(method, split := draw(method, task))
    try:
        restored, problem = _through_pickle((method, split.problem()))
    except (pickle.PickleError, TypeError, AttributeError) as error:
        raise ContractError(f"it cannot be pickled after a fit: {error}") from error
    _require_same(method, task, [(first, fit(restored, split, problem))], "after pickling")


def check_isolated_nodes(method: Method, task: str = "pu") -> None:
    """Nodes with no edges, some with all-zero features, get valid outputs."""
    for words in (False, True):
        split = draw(method, task, with_isolated_nodes(generate_graph(words=words)))
        try:
            method.check(split.problem().graph)
        except UsageError as error:
            raise SkipTest(f"it refuses the graph: {error}") from None
        fit(method, split)


def check_single_positive(method: Method, task: str = "pu") -> None:
    """One known positive or, for ssl, one training point of each class gives valid outputs."""
    fit(method, draw(method, task, case="scarce"))


def check_many_at_once(method: Method, task: str = "pu") -> None:
    """A problem's result does not depend on the problems that are fitted with or before it."""
    graph, cases = generate_graph(), ("usual", "other", "usual")
    splits = [draw(method, task, graph, case, seed) for seed, case in enumerate(cases)]
    alone = [fit_alone(method, split) for split in reversed(splits)][::-1]
    pairs = zip(alone, fit_together(method, splits), strict=True)
    _require_same(method, task, pairs, "beside other problems", BATCH_ROUNDING)


def check_memoized_work(method: Method, task: str = "pu") -> None:
    """What `memoize` kept under one set of labels gives the right result under another."""
    with TemporaryDirectory() as folder, remembering(Path(folder)):
        fit(method, draw(method, task, case="other"))
        if not any(Path(folder).iterdir()):
            return
        reused = fit(method, draw(method, task))
    fresh = fit(method, draw(method, task))
    _require_same(method, task, [(fresh, reused)], "when memoized work was reused")


def check_hidden_labels(method: Method, task: str = "pu") -> None:
    """With the revealed labels and the prior held fixed, the hidden labels change no score."""
    graph = generate_graph()
    changed = with_other_hidden_labels(generate_graph(), setting_for(method, task), SEED)
    first, second = (fit(method, draw(method, task, each)) for each in (graph, changed))
    _require_same(method, task, [(first, second)], "when only hidden labels changed")


METHOD_CHECKS = (
    check_parameters,
    check_valid_outputs,
    check_same_seed,
    check_inputs_unchanged,
    check_pickling,
    check_isolated_nodes,
    check_single_positive,
    check_many_at_once,
    check_memoized_work,
    check_hidden_labels,
)


def _require_same(
    method: Method,
    task: str,
    pairs: Iterable[tuple[Prediction, Prediction]],
    when: str,
    tolerance: float = ROUNDING,
) -> None:
    for pair in pairs:
        if moved := difference(*pair, tolerance):
            if difference(fit(method, draw(method, task)), fit(method, draw(method, task))):
                raise ContractError("this cannot be checked until one seed gives one result")
            raise ContractError(f"{moved} {when}")


def _inputs(method: Method, problem: Problem) -> dict[str, Any]:
    inputs = {name: value for name, value in vars(problem).items() if name != "graph"}
    inputs |= {"x": problem.x, "edge_index": problem.edge_index}
    inputs["graph.features"] = dense(problem.graph.features)
    named = {f"problem.{name}": value for name, value in inputs.items()}
    return named | {"its own parameters": json.dumps(method.params)}


def _through_pickle(value: Any) -> Any:
    """Classes go by reference: workers get them from the registry, so they need no import path."""
    classes: dict[int, type] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, part: Any) -> int | None:
            return id(classes.setdefault(id(part), part)) if isinstance(part, type) else None

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: int) -> type:
            return classes[key]

    Pickler(file := io.BytesIO()).dump(value)
    return Unpickler(io.BytesIO(file.getvalue())).load()

"""The contract checks that every method and dataset must pass.

@pytest.mark.parametrize("check", checks_for(Mine, task="pu"), ids=str)
def test_contract(check):
    check()
"""

from pubench.testing.cases import ContractError, generate_graph
from pubench.testing.datasets import (
    DATASET_CHECKS,
    check_declared_files,
    check_same_graph_twice,
    check_valid_graph,
)
from pubench.testing.methods import (
    METHOD_CHECKS,
    check_hidden_labels,
    check_inputs_unchanged,
    check_isolated_nodes,
    check_many_at_once,
    check_memoized_work,
    check_parameters,
    check_pickling,
    check_same_seed,
    check_single_positive,
    check_valid_outputs,
)
from pubench.testing.suite import Check, check, checks_for

__all__ = [
    "DATASET_CHECKS",
    "METHOD_CHECKS",
    "Check",
    "ContractError",
    "check",
    "check_declared_files",
    "check_hidden_labels",
    "check_inputs_unchanged",
    "check_isolated_nodes",
    "check_many_at_once",
    "check_memoized_work",
    "check_parameters",
    "check_pickling",
    "check_same_graph_twice",
    "check_same_seed",
    "check_single_positive",
    "check_valid_graph",
    "check_valid_outputs",
    "checks_for",
    "generate_graph",
]

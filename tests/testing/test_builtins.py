import pytest

from pubench.core.registry import Registry
from pubench.testing import checks_for

REGISTRY = Registry()
METHODS = [
    (entry.name, task)
    for task, catalog in REGISTRY.methods.items()
    for entry in catalog
    if entry.plugin.built_in
]


def test_the_registry_has_methods_of_both_tasks():
    assert {("grab", "pu"), ("gcn-knn", "ssl"), ("crossfit", "pu")} <= set(METHODS)


@pytest.mark.parametrize(
    "check", [check for name, task in METHODS for check in checks_for(name, task)], ids=str
)
def test_method(check):
    check()


@pytest.mark.parametrize("check", checks_for("digits,wine"), ids=str)
def test_bundled_dataset(check):
    check()

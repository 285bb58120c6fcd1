from dataclasses import replace

import pytest


@pytest.fixture
def ran_on():
    """The cell, as if it had run on this hardware in this time."""

    def move(cell, hardware, seconds):
        change = {"hardware": hardware, "cpu_seconds": seconds}
        made = cell.records[0].provenance.model_copy(update=change)
        return replace(
            cell, records=[r.model_copy(update={"provenance": made}) for r in cell.records]
        )

    return move

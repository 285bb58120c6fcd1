"""Old names, until their callers have moved."""

from collections.abc import Sequence

from pubench.reporting.formats import choice_table
from pubench.reporting.frame import Frame
from pubench.reporting.frame import reading_order as reading_order
from pubench.reporting.table import Table
from pubench.results.cell import Cell


def by_setting(cells: Sequence[Cell]) -> list[list[Cell]]:
    return [setting.cells for setting in Frame(cells).settings]


def choice_tables(cells: Sequence[Cell]) -> list[Table]:
    return [table for table in [choice_table(Frame(cells))] if table.rows]

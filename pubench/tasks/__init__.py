"""The learning tasks. A task keeps the truth and does all the scoring."""

from pubench.core.task import Task
from pubench.tasks.pu import PU
from pubench.tasks.ssl import SSL

TASKS: dict[str, type[Task]] = {task.name: task for task in (PU, SSL)}
"""By name. Methods that serve several tasks run on the last one, unless a task is given."""

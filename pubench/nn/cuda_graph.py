"""Replaying a step as a CUDA graph, instead of launching its small operators one by one."""

import logging
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor

CHECKED_STEPS = 3
Step = Callable[[], None]

log = logging.getLogger(__name__)
failures: list[str] = []
"""Why capture failed in this process, which then does not try again."""


def run_and_capture(
    step: Step, state: Sequence[Tensor], generators: Sequence[torch.Generator]
) -> Step:
    """Run `CHECKED_STEPS` steps, and return the quickest way to run more that is known to be right.

    `step` may change only `state` and `generators`. Its replay is returned if, from the same start,
    it gives the same bits as those steps. Otherwise `step` itself is.
    """
    device = state[0].device
    generators = [generator for generator in generators if generator.device.type == "cuda"]
    start, stream = _Snapshot(state, generators), _side_stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(stream):  # also the warm-up that a capture needs
        for _ in range(CHECKED_STEPS):
            step()
    torch.cuda.current_stream(device).wait_stream(stream)
    if failures or os.environ.get("PUBENCH_CUDA_GRAPHS") == "0":
        return step
    expected = _Snapshot(state, generators)
    try:
        replay = _capture(step, stream, generators)
        start.restore()
        for _ in range(CHECKED_STEPS):
            replay()
        if expected.holds():
            return replay
        failures.append("replayed steps differ from ordinary ones")
    except Exception as error:  # the same step has just run, so the fault is the capture's
        failures.append(str(error).partition("\n")[0])
        # A capture that broke off leaves its generators marked as being captured.
        for generator in (*generators, torch.cuda.default_generators[device.index]):
            generator.graphsafe_set_state(generator.clone_state())
    log.warning("Training goes on more slowly, without CUDA graphs: %s", failures[-1])
    expected.restore()
    return step


def _capture(step: Step, stream: Any, generators: Sequence[torch.Generator]) -> Step:
    graph = torch.cuda.CUDAGraph()
    for generator in generators:
        graph.register_generator_state(generator)
    # The outer block returns to the usual stream even if the capture fails as it ends.
    with torch.cuda.stream(stream), torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


@cache
def _side_stream(device: torch.device) -> Any:
    """One for the process, since each stream keeps a workspace for products."""
    return torch.cuda.Stream(device)


class _Snapshot:
    def __init__(self, state: Sequence[Tensor], generators: Sequence[torch.Generator]) -> None:
        self.tensors = [(tensor.detach(), tensor.detach().clone()) for tensor in state]
        self.generators = [(generator, generator.get_state()) for generator in generators]

    def restore(self) -> None:
        for tensor, saved in self.tensors:
            tensor.copy_(saved)
        for generator, saved in self.generators:
            generator.set_state(saved)

    def holds(self) -> bool:
        return bool(torch.stack([(now == saved).all() for now, saved in self.tensors]).all())

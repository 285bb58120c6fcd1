"""Pretend CUDA cards for a torch that has none, so that the GPU path can be run anywhere.

    with pretending(cards=1, gigabytes=16) as counts: ...

With `PRETEND_GPUS=2` in the environment, importing this file pretends for good in that thread. To
reach workers, import it from a `sitecustomize.py` or give it as a `--plugin`.

A tensor "on a card" is a CPU tensor whose storage is marked. As on CUDA, it is an error to mix it
with tensors from elsewhere, to hand it to NumPy, to draw it from a host generator, or to wait for
it during a capture. `counts` tallies `launches` of operators, `waits` for a card, and `replays` of
graphs. As with torch's allocator, freed memory stays reserved. Nothing is learned about CUDA's own
kernels: their rounding, their speed, or which of them exist.
"""

import os
import weakref
from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

INDEXING = {"index", "index_put", "index_put_", "_index_put_impl_"}  # these take host indices
WAITING = {"_local_scalar_dense", "nonzero", "masked_select", "equal", "bincount", "_unique2"}
NO_KERNEL = {"detach", "set_", "_unsafe_view", "empty", "empty_like", "new_empty", "empty_strided"}

counts = Counter()
allocated, reserved = Counter(), Counter()  # bytes by card
machine = SimpleNamespace(cards=0, bytes=0, current=0, making_on=[None], recording=None)
_generator_cards = {}


def _storage(tensor):
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        return (tensor if tensor.layout == torch.strided else tensor.values()).untyped_storage()


def card_of(tensor):
    """The card's number, or None on the host."""
    return getattr(_storage(tensor), "card", None)


def _card_named(device):
    device = torch.device("cuda", device) if isinstance(device, int) else torch.device(device)
    if device.type != "cuda":
        return None
    if (device.index or 0) >= machine.cards:
        raise RuntimeError("CUDA error: invalid device ordinal")
    return machine.current if device.index is None else device.index


def _device(card):
    return torch.device("cpu" if card is None else f"cuda:{card}")


def _tensors(value):
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, Tensor) else []


def _first_card(tensors):
    return next((card for card in map(card_of, tensors) if card is not None), None)


def _place(value, card):
    for tensor in _tensors(value):
        if card is not None and card_of(tensor) is None:
            storage = _storage(tensor)
            if allocated[card] + storage.nbytes() > machine.bytes:
                raise torch.OutOfMemoryError("CUDA out of memory")
            storage.card = card
            weakref.finalize(storage, allocated.subtract, {card: storage.nbytes()})
            allocated[card] += storage.nbytes()
            reserved[card] = max(reserved[card], allocated[card])
    return value


def _wait():
    """For a value, or for a copy to or from pageable host memory."""
    if machine.recording is not None:
        raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
    counts["waits"] += 1


class _Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        self = super().__new__(cls)
        _generator_cards[self._cdata] = _card_named(device)
        weakref.finalize(self, _generator_cards.pop, self._cdata, None)
        return self

    def __init__(self, device="cpu"):
        pass

    device = property(lambda self: _device(_generator_cards[self._cdata]))

    def graphsafe_set_state(self, other):
        return self.set_state(other.get_state())


class _Move(torch.autograd.Function):
    @staticmethod
    def forward(ctx, tensor, card):
        _wait()
        ctx.origin = card_of(tensor)
        with torch._C._DisableTorchDispatch():
            return _place(tensor.clone(), card)

    @staticmethod
    def backward(ctx, grad):
        return _Move.apply(grad, ctx.origin), None


class _Graph:
    """Replays the recorded operators on the same memory, and none of the Python around them."""

    def __init__(self):
        self.operators, self.generators = [], set()

    def register_generator_state(self, generator):
        if _generator_cards.get(generator._cdata) is None:
            raise RuntimeError("Expected a 'cuda' device type for generator")
        self.generators.add(generator._cdata)

    def record(self, func, args, kwargs, out):
        if (generator := kwargs.get("generator")) and generator._cdata not in self.generators:
            raise RuntimeError("Attempt to increase offset for a CUDA generator not in capture")
        self.operators.append(
            (func, args, kwargs, [] if func._schema.is_mutable else _tensors(out))
        )

    def replay(self):
        counts.update(launches=1, replays=1)
        with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
            for func, args, kwargs, outputs in self.operators:
                for old, new in zip(outputs, _tensors(func(*args, **kwargs)), strict=False):
                    old.copy_(new)


@contextmanager
def _capturing(graph, stream=None):
    _wait()
    machine.recording = graph
    try:
        yield
    finally:
        machine.recording = None


class _Operators(TorchDispatchMode):
    """Sees every operator, forward and backward."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        inputs = _tensors([args, *kwargs.values()])
        card = _first_card(inputs) if inputs else machine.making_on[-1]
        indices = _tensors(args[1]) if name in INDEXING and card_of(args[0]) is not None else []
        for tensor in inputs:
            if card is not None and tensor.ndim and card_of(tensor) != card:
                if name != "copy_" and all(tensor is not index for index in indices):
                    raise RuntimeError(f"Expected all tensors to be on the same device, in {func}")
                _wait()
        out = func(*args, **kwargs)
        if card is not None and not func.is_view and name not in NO_KERNEL:
            counts["launches"] += 1
            sized_by_values = name == "repeat_interleave" and kwargs.get("output_size") is None
            if name in WAITING or sized_by_values or any(i.dtype == torch.bool for i in indices):
                _wait()
            if machine.recording is not None:
                machine.recording.record(func, args, kwargs, out)
        return out if func.is_view or func._schema.is_mutable else _place(out, card)

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # spares the import of torch's compiler


class _Calls(TorchFunctionMode):
    """Sees Python's calls, and turns `device="cuda"` into a mark."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), getattr(func, "__name__", "")
        if name == "__get__":
            return func(*args)
        if name in ("to", "cpu", "cuda"):
            return _to(args[0], [*args[1:], *kwargs.values()] if name == "to" else [name])
        card = _first_card(_tensors([args, *kwargs.values()]))
        if name in ("numpy", "__array__", "tolist") and card is not None:
            if name != "tolist" and not kwargs.get("force"):
                raise TypeError(f"can't convert cuda:{card} device type tensor to numpy")
            args, card = (_Move.apply(args[0].detach(), None), *args[1:]), None
        if device := kwargs.get("device"):
            card, kwargs["device"] = _card_named(device), "cpu"
        generator = kwargs.get("generator")
        if generator is not None and _generator_cards.get(generator._cdata) != card:
            raise RuntimeError("Expected a generator of the tensor's device type")
        if name in ("tensor", "as_tensor", "new_tensor") and card is not None:
            with torch._C._DisableTorchDispatch():
                out = func(*args, **kwargs)
                if card_of(out) == card:
                    return out
                _wait()
                return _place(out.clone(), card)
        machine.making_on.append(card)
        try:
            out = func(*args, **kwargs)
        finally:
            machine.making_on.pop()
        return _place(out, card) if device else out


def _to(tensor, targets):
    card = card_of(tensor)
    for target in targets:
        if isinstance(target, Tensor | torch.dtype):
            tensor = tensor.to(getattr(target, "dtype", target))
        if isinstance(target, Tensor | str | torch.device):
            card = card_of(target) if isinstance(target, Tensor) else _card_named(target)
    return tensor if card == card_of(tensor) else _Move.apply(tensor, card)


def _cuda_functions():
    def by_card(function):
        return lambda device=None: function(_card_named("cuda" if device is None else device))

    stream = SimpleNamespace(wait_stream=lambda other: None)
    return {
        "is_available": lambda: True,
        "init": lambda: None,
        "device_count": lambda: machine.cards,
        "current_device": lambda: machine.current,
        "set_device": by_card(lambda card: setattr(machine, "current", card)),
        "get_device_name": by_card(lambda card: "a pretend GPU"),
        "synchronize": by_card(lambda card: _wait()),
        "mem_get_info": by_card(lambda card: (machine.bytes - reserved[card], machine.bytes)),
        "memory_allocated": by_card(allocated.__getitem__),
        "memory_reserved": by_card(reserved.__getitem__),
        "max_memory_allocated": by_card(reserved.__getitem__),
        "empty_cache": lambda: dict.update(reserved, allocated),
        "get_rng_state": by_card(lambda card: torch.get_rng_state()),
        "default_generators": [_Generator(f"cuda:{card}") for card in range(machine.cards)],
        "Stream": lambda device=None: stream,
        "current_stream": lambda device=None: stream,
        "stream": nullcontext,
        "CUDAGraph": _Graph,
        "graph": _capturing,
    }


@contextmanager
def pretending(cards=1, gigabytes=16):
    """Pretend in this thread for the length of the block, which gets the `counts`."""
    vars(machine).update(cards=cards, bytes=int(gigabytes * 1e9), current=0)
    counts.clear()
    dict.update(reserved, allocated)
    run_backward = torch.autograd._engine_run_backward

    def watched_backward(*args, **kwargs):  # torch suspends the mode for the call that starts it
        with _Calls():
            return run_backward(*args, **kwargs)

    where = {
        "is_cuda": property(lambda tensor: card_of(tensor) is not None),
        "is_cpu": property(lambda tensor: card_of(tensor) is None),
        "device": property(lambda tensor: _device(card_of(tensor))),
    }
    with (
        mock.patch.multiple(torch.cuda, **_cuda_functions()),
        mock.patch.multiple(Tensor, **where),
        mock.patch.object(torch, "Generator", _Generator),
        mock.patch.object(torch.autograd, "_engine_run_backward", watched_backward),
        _Calls(),
        _Operators(),
    ):
        yield counts


if os.environ.get("PRETEND_GPUS") and torch.Generator is torch._C.Generator:
    _for_good = ExitStack()
    _size = float(os.environ.get("PRETEND_GB", "16"))
    _for_good.enter_context(pretending(int(os.environ["PRETEND_GPUS"]), _size))

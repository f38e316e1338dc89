"""Replays a function from graphs by itself, for `mode="reduce-overhead"` and for `generate`.

A call costs no more than copying its inputs. Its results are the graph's own tensors, so a recording is replayed only
while nobody holds the results of its last replay. Another is made meanwhile, and nothing is ever overwritten.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch.multiprocessing.reductions import StorageWeakRef

from torch_ingot import _C
from torch_ingot._graphs import Graph, graph
from torch_ingot._streams import current_stream

# It may empty the list.
Function = Callable[[list[Any]], Sequence[Any]]

# Each recording keeps its temporaries, and each capture costs a few plain calls.
_MAX_RECORDINGS = 8
_MAX_CAPTURES = 64
_MAX_KEYS_SEEN = 256


def _placed(model: torch.Tensor, storage: torch.UntypedStorage, offset: int) -> torch.Tensor:
    """A tensor like `model` on that memory. Unlike a view, it keeps no other tensor alive."""
    tensor = torch.empty(0, dtype=model.dtype, device=storage.device).set_(storage, offset, model.shape, model.stride())
    torch._C._set_conj(tensor, model.is_conj())
    torch._C._set_neg(tensor, model.is_neg())
    return tensor


class _View(NamedTuple):
    """A result that shares the memory of an input."""

    base: int
    model: torch.Tensor  # on the meta device
    offset: int  # in bytes, from the input's first element

    def of(self, inputs: Sequence[Any]) -> torch.Tensor:
        base = inputs[self.base]
        offset = (base.storage_offset() * base.itemsize + self.offset) // self.model.itemsize
        return _placed(self.model, base.untyped_storage(), offset)


def _storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def _has_no_gaps(tensor: torch.Tensor) -> bool:
    return bool(torch._debug_has_internal_overlap(tensor) == 0)


class _Recording:
    def __init__(self, function: Function, inputs: Sequence[Any], fixed: Collection[int]) -> None:
        tensors = {i: x for i, x in enumerate(inputs) if isinstance(x, torch.Tensor)}
        self._buffers = {
            i: torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)
            for i, x in tensors.items()
            if i not in fixed
        }
        self._graph = Graph()
        with graph(self._graph):
            results = function([self._buffers.get(i, x) for i, x in enumerate(inputs)])

        bases = {_storage(x): i for i, x in tensors.items() if i in fixed}
        self._fixed = [StorageWeakRef(tensors[i].untyped_storage()) for i in bases.values()]

        def kept(result: Any) -> Any:
            if not isinstance(result, torch.Tensor):
                return result
            if (base := bases.get(_storage(result))) is None:
                return _placed(result, result.untyped_storage(), int(result.storage_offset()))
            offset = result.storage_offset() * result.itemsize - inputs[base].storage_offset() * inputs[base].itemsize
            return _View(base, _placed(result, torch.UntypedStorage(0, device="meta"), 0), offset)

        self._results = [kept(result) for result in results]
        own = [x for x in self._results if isinstance(x, torch.Tensor)]
        self._storages = {_storage(x): x.untyped_storage() for x in own}
        # Counted, and not measured: garbage may still hold the capture's results, and would later hide a real holder.
        buffers = sum(_storage(x) in self._storages for x in self._buffers.values())
        self._own_uses = len(own) + len(self._storages) + buffers

    def is_idle(self) -> bool:
        return bool(sum(map(torch._C._storage_Use_Count, self._storages)) == self._own_uses)

    def is_stale(self) -> bool:
        return any(storage.expired() for storage in self._fixed)

    def replay(self, inputs: Sequence[Any]) -> list[Any]:
        if self._buffers:
            with torch.inference_mode():  # which may write any tensor
                torch._foreach_copy_(list(self._buffers.values()), [inputs[i] for i in self._buffers])
        self._graph.replay()
        return [
            x.detach() if isinstance(x, torch.Tensor) else x.of(inputs) if isinstance(x, _View) else x
            for x in self._results
        ]


class Replayer:
    """Calls a function that only launches work on one device, from a graph once the same call has come up twice.

    Its inputs are that device's tensors and hashable values. Tensors at the `fixed` places, which must include those
    that it writes, are used where they are, and so are those with gaps or overlaps. The others are copied.
    """

    def __init__(self, function: Function, fixed: Collection[int]) -> None:
        self._function = function
        self._fixed = frozenset(fixed)
        self._lock = threading.Lock()
        self._seen: set[Hashable] = set()
        self._recordings: defaultdict[Hashable, list[_Recording]] = defaultdict(list)
        self._captures = 0

    def __call__(self, inputs: list[Any]) -> Sequence[Any]:
        if _C.is_capturing() or not self._lock.acquire(blocking=False):
            return self._function(inputs)
        try:
            return self._call(inputs)
        finally:
            self._lock.release()

    def _call(self, inputs: list[Any]) -> Sequence[Any]:
        fixed = set(self._fixed)
        parts: list[Hashable] = [current_stream(), torch.is_inference_mode_enabled()]
        for i, x in enumerate(inputs):
            if not isinstance(x, torch.Tensor):
                parts.append(x)
                continue
            if i not in fixed and not _has_no_gaps(x):
                fixed.add(i)
            parts += (x.data_ptr() if i in fixed else x.dtype), x.shape, x.stride()
        key = tuple(parts)

        recording = next((each for each in self._recordings.get(key, ()) if each.is_idle()), None)
        if recording is None and key in self._seen:
            recording = self._record(key, inputs, fixed)
        if recording is not None:
            results = recording.replay(inputs)
            inputs.clear()
            return results

        # A graph would keep plans that the autotuner has yet to settle.
        unsettled = _C.autotuning_launches()
        plain = self._function(inputs)
        if len(self._seen) >= _MAX_KEYS_SEEN:
            self._seen.clear()
        if _C.autotuning_launches() == unsettled:
            self._seen.add(key)
        return plain

    def _record(self, key: Hashable, inputs: Sequence[Any], fixed: Collection[int]) -> _Recording | None:
        for other in [other for other, each in self._recordings.items() if each[0].is_stale()]:
            del self._recordings[other]
        if self._captures >= _MAX_CAPTURES or sum(map(len, self._recordings.values())) >= _MAX_RECORDINGS:
            return None
        self._captures += 1
        try:
            recording = _Recording(self._function, inputs, fixed)
        except RuntimeError:  # it waits for the device, or memory is short; a plain call raises any other error again
            self._captures = _MAX_CAPTURES
            return None
        self._recordings[key].append(recording)
        return recording

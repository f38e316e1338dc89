"""Graphs, which record a stream's work once and run it many times."""

import functools
import os

import torch

from torch_ingot import _C, compat
from torch_ingot._graph_checks import OptimizerChecks
from torch_ingot._streams import Stream, StreamContext
from torch_ingot.memory import empty_cache

Pool = tuple[int, int]

_ERROR_MODES = ("global", "thread_local", "relaxed")


def graph_pool_handle() -> Pool:
    """Names a new pool of memory, for graphs to share."""
    return _C.new_graph_pool()


def is_current_stream_capturing() -> bool:
    """Whether work on the current stream is going into a graph."""
    return _C.is_capturing()


class Graph:
    """Recorded work, like `torch.cuda.CUDAGraph`. `torch.ingot.graph` is the usual way to fill one.

    Args:
        keep_graph: has no effect, as a finished capture can always be replayed and dumped.
    """

    def __init__(self, keep_graph: bool = False) -> None:
        self._graph = _C.Graph()
        self._checks: OptimizerChecks | None = None

    def capture_begin(self, pool: Pool | None = None, capture_error_mode: str = "global") -> None:
        """From now on, work on the current stream is recorded and does not run.

        Args:
            pool: from `graph_pool_handle` or another graph's `pool`, to share memory. The default is a new one.
            capture_error_mode: has no effect, as other threads may always use other streams.
        """
        if capture_error_mode not in _ERROR_MODES:
            raise ValueError(f"capture_error_mode must be one of {_ERROR_MODES}, not {capture_error_mode!r}")
        match pool:
            case None | (int(), int()) if pool is None or min(pool) >= 0:
                self._graph.capture_begin(pool or (0, 0))
            case _:
                raise TypeError(
                    f"capture_begin: a pool comes from graph_pool_handle() or Graph.pool(), unlike {pool!r}"
                )
        compat.enable(compat.When.GRAPH_CAPTURED)
        self._checks = OptimizerChecks(self)

    def capture_end(self) -> None:
        """Returns the captured streams to running their work."""
        if self._checks is not None:
            self._checks.end_capture()
        self._graph.capture_end()

    def instantiate(self) -> None:
        """Does nothing, as `capture_end` has made the graph ready."""

    def replay(self) -> None:
        """Runs the work on the current stream, with the tensors that it was captured with and new random numbers."""
        if self._checks is not None:
            self._checks.before_replay()
        self._graph.replay()

    def reset(self) -> None:
        """Ends any capture and releases the graph's memory, after which it can capture again."""
        if self._checks is not None:
            self._checks.end_capture()
            self._checks = None
        self._graph.reset()

    def pool(self) -> Pool:
        """The pool that this graph allocated from, for another to share."""
        return self._graph.pool()

    def register_generator_state(self, generator: torch.Generator) -> None:
        """Only checks the generator: every one that is used in a capture advances on replay."""
        if not isinstance(generator, torch.Generator) or generator.device.type != "ingot":
            raise TypeError(f"register_generator_state: expected a generator of an ingot device, not {generator!r}")

    def enable_debug_mode(self) -> None:
        """Does nothing, as `debug_dump` always works."""

    def debug_dump(self, debug_path: str | os.PathLike[str]) -> None:
        """Writes a text file with a line for each kernel, copy, barrier and submission."""
        self._graph.dump(os.fspath(debug_path))


@functools.cache
def _capture_stream(device: int) -> Stream:
    return Stream(device)


class graph:
    """A context manager that captures its body's work into a `Graph`. If the body raises, the graph is reset.

    Args:
        pool: from `graph_pool_handle` or another graph's `pool`, to share memory.
        stream: the stream to capture, which is current in the body. The default is one kept for this purpose.
        capture_error_mode: see `Graph.capture_begin`.
    """

    def __init__(
        self,
        ingot_graph: Graph,
        pool: Pool | None = None,
        stream: torch.Stream | None = None,
        capture_error_mode: str = "global",
    ) -> None:
        if not isinstance(ingot_graph, Graph):
            raise TypeError(f"graph: expected a torch.ingot.Graph, not {type(ingot_graph).__name__}")
        self._graph = ingot_graph
        self._options = pool, capture_error_mode
        self.capture_stream = _capture_stream(_C.checked_device(-1)) if stream is None else stream
        self._context = StreamContext(self.capture_stream)

    def __enter__(self) -> None:
        if is_current_stream_capturing():
            raise RuntimeError("graph: the current stream is already capturing, and captures cannot be nested")
        _C.synchronize(self.capture_stream.device_index)
        empty_cache()  # the graph's pool cannot use what the other pools have cached
        self._context.__enter__()
        try:
            self._graph.capture_begin(*self._options)
        except BaseException:
            self._context.__exit__()
            raise

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None:
                self._graph.capture_end()
            else:
                self._graph.reset()
        finally:
            self._context.__exit__()

"""Streams, which are sequences of work on one device, and events, which are points in them."""

from contextlib import AbstractContextManager

import torch

from torch_ingot import _C
from torch_ingot._device import Device, checked_index

_DEFAULT_STREAM_ID = 0


def _require_ours(stream: object, function: str) -> None:
    # PyTorch's methods take any object for a stream, unchecked.
    if not isinstance(stream, torch.Stream):
        raise TypeError(f"{function}: expected a Stream, not {type(stream).__name__}")
    if stream.device.type != "ingot":
        raise ValueError(f"{function}: expected a stream of an ingot device, not of {stream.device}")


class Event(torch.Event):
    """A point in a stream's work, to wait for or to time. One that has not been recorded counts as reached.

    Events are cheap: one owns no Vulkan object, and a timed one takes a timestamp query from a pool.

    Args:
        enable_timing: whether `elapsed_time` can be used.
        blocking: has no effect, as every long wait sleeps.
        interprocess: must be false.
    """

    def __new__(cls, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> "Event":
        if interprocess:
            raise NotImplementedError("Event: events cannot be shared between processes")
        return super().__new__(cls, "ingot", enable_timing=bool(enable_timing), blocking=bool(blocking))

    def record(self, stream: torch.Stream | None = None) -> None:
        """Moves the event to the present end of `stream`, which defaults to the current one."""
        if stream is not None:
            _require_ours(stream, "record")
        super().record(stream)

    def wait(self, stream: torch.Stream | None = None) -> None:
        """Makes later work on `stream`, which defaults to the current one, wait for the event."""
        if stream is not None:
            _require_ours(stream, "wait")
        super().wait(stream)

    def elapsed_time(self, end_event: torch.Event) -> float:
        """Waits for both events, and returns the milliseconds between them."""
        return _C.elapsed_time(self, end_event)

    def __repr__(self) -> str:
        return f"<torch.ingot.Event device={self.device}>"


class Stream(torch.Stream):
    """A sequence of work that can overlap with other streams'. `with stream:` makes it and its device current.

    A device has 32 streams beside its default one, and hands them out round-robin. `priority` has no effect.
    """

    def __new__(cls, device: Device = None, priority: int = 0, **identity: int) -> "Stream":
        if identity:  # stream_id, device_index and device_type: PyTorch's way to name an existing stream
            return super().__new__(cls, **identity)
        return super().__new__(cls, torch.device("ingot", checked_index(device)), priority=priority)

    def record_event(self, event: torch.Event | None = None) -> torch.Event:
        """Records `event`, or a new one, at the present end of this stream, and returns it."""
        event = Event() if event is None else event
        event.record(self)
        return event

    def wait_event(self, event: torch.Event) -> None:
        """Makes later work on this stream wait for `event`."""
        event.wait(self)

    def wait_stream(self, stream: torch.Stream) -> None:
        """Makes later work on this stream wait for all that `stream` has been given so far."""
        _require_ours(stream, "wait_stream")
        super().wait_stream(stream)

    def __repr__(self) -> str:
        return f"<torch.ingot.Stream device={self.device} stream_id={self.stream_id}>"


def current_stream(device: Device = None) -> Stream:
    """The stream on which this thread's ops run on `device`."""
    found = torch.accelerator.current_stream(checked_index(device))
    return Stream(stream_id=found.stream_id, device_index=found.device_index, device_type=found.device_type)


def default_stream(device: Device = None) -> Stream:
    """The stream with which every thread starts."""
    found = current_stream(device)
    return Stream(stream_id=_DEFAULT_STREAM_ID, device_index=found.device_index, device_type=found.device_type)


def set_stream(stream: torch.Stream | None) -> None:
    """Makes `stream` and its device current for this thread. None changes nothing."""
    if stream is not None:
        _require_ours(stream, "set_stream")
        torch.accelerator.set_stream(stream)


class StreamContext:
    """A context manager that makes a stream and its device current. None changes nothing."""

    def __init__(self, stream: torch.Stream | None) -> None:
        if stream is not None:
            _require_ours(stream, "stream")
        self.stream = stream
        self._previous: list[tuple[Stream, int]] = []

    def __enter__(self) -> None:
        if self.stream is not None:
            self._previous.append((current_stream(self.stream.device), _C.current_device()))
            set_stream(self.stream)

    def __exit__(self, *exception: object) -> None:
        if self.stream is not None:
            previous_stream, previous_device = self._previous.pop()
            set_stream(previous_stream)
            _C.exchange_device(previous_device)


def stream(stream: torch.Stream | None) -> AbstractContextManager[object]:
    """A context manager that makes `stream` and its device current. None changes nothing."""
    if stream is not None and torch.compiler.is_dynamo_compiling():
        return stream  # which Dynamo keeps in the graph
    return StreamContext(stream)

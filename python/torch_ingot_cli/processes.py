"""Other Python processes. Whatever touches a driver runs in one, as a driver may crash or hang."""

import contextlib
import faulthandler
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NoReturn

# Long enough to import PyTorch and start the drivers, even from a slow disk.
STARTUP_SECONDS = 180
_EXIT_SECONDS = 10
_LOG_LINES = 12
_LOG_BYTES = 1 << 14

Message = dict[str, Any]


def become_python(arguments: Sequence[str]) -> NoReturn:
    """Replaces this process, so signals and the exit status are the new program's own."""
    os.execv(sys.executable, [sys.executable, *arguments])


class ChildLostError(Exception):
    """A child did not answer. The text says how it ended, and has the last of what it printed."""

    def __init__(self, kind: str, text: str) -> None:
        super().__init__(text)
        self.kind = kind


class Child:
    """Runs a module that answers through `connect`, and may read `requests`. Leaving the `with` block ends it."""

    def __init__(self, module: str, arguments: Sequence[str] = (), variables: Mapping[str, str] = {}) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # Not `-m`, which puts the current folder on sys.path, where a file could shadow a module.
        start = f"import sys; sys.path[:] = filter(None, sys.path); import {module}; {module}.main(*sys.argv[1:])"
        self._process = subprocess.Popen(
            [sys.executable, "-c", start, *arguments],
            env={**os.environ, **variables},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        self._messages: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                # Python's start may print before the child has connected.
                with contextlib.suppress(ValueError):
                    if isinstance(message := json.loads(line), dict):
                        self._messages.put(message)
        self._messages.put(None)

    def send(self, **request: object) -> None:
        """If the child has ended, the next `receive` says how."""
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            os.write(self._process.stdin.fileno(), json.dumps(request).encode() + b"\n")

    def receive(self, seconds: float) -> Message:
        try:
            message = self._messages.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            raise self._lost("hung", f"no answer in {seconds:g} s") from None
        if message is not None:
            return message
        status = self.wait()
        if status is not None and status < 0:
            raise self._lost("crashed", f"killed by signal {-status} ({signal.strsignal(-status)})")
        raise self._lost("crashed", f"exit status {status}")

    def wait(self) -> int | None:
        # A process in uninterruptible sleep in a driver survives SIGKILL.
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self._process.wait(_EXIT_SECONDS)
        return None

    def _lost(self, kind: str, how: str) -> ChildLostError:
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_BYTES, 0))
        lines = self._log.read().decode(errors="replace").splitlines()
        # A truncated line could hold part of a path, which redaction would not recognize.
        lines = lines[1:] if self._log.tell() > _LOG_BYTES else lines
        lines = [line for line in lines if line.strip() and not line.startswith("Extension modules:")]
        return ChildLostError(kind, "\n".join([how, *lines[-_LOG_LINES:]]))

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        assert self._process.stdin
        self._process.kill()
        self.wait()
        self._process.stdin.close()
        self._log.close()


def connect() -> Callable[..., None]:
    """In a child: gives the function that sends its keywords to the parent. All that is printed goes to the log."""
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    faulthandler.enable(all_threads=False)

    def send(**message: object) -> None:
        print("\n" + json.dumps(message), file=channel, flush=True)

    return send


def requests() -> Iterator[Message]:
    """In a child: what the parent sends, until it ends."""
    return map(json.loads, sys.stdin)

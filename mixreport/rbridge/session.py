"""Starting, asking and ending the R worker."""

import pickle
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from mixreport.errors import SetupError
from mixreport.processes import end, receive, send, start_python

TIME_LIMIT = 30.0
# After this many crashes or hangs, R is not started again.
MOST_LOSSES = 2


class RUnavailable(SetupError):
    """R, rpy2 or mixtools is missing; `part` says which."""

    def __init__(self, part: str, problem: str, cure: str) -> None:
        super().__init__(f"{problem} {cure}")
        self.part, self.problem, self.cure = part, problem, cure


class RFailed(RuntimeError):
    """R was there, but crashed, hung or raised an error."""


class RSession:
    """A worker that starts at once, warms up while Python computes, and ends with the `with` block."""

    def __init__(self, time_limit: float = TIME_LIMIT) -> None:
        self.time_limit = time_limit
        self.versions: dict[str, str] = {}
        self._scratch = tempfile.TemporaryDirectory(prefix="mixreport-r-", ignore_cleanup_errors=True)
        self._turn, self._life = threading.RLock(), threading.Lock()
        self._closed, self._losses = False, 0
        self.trouble: Exception | None = None
        self._launch()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._life:
            self._closed = True
            self._process.kill()
        with self._turn:
            end(self._process)
        self._scratch.cleanup()

    @property
    def scratch(self) -> Path:
        return Path(self._scratch.name)

    def _launch(self) -> None:
        self._greeted = False
        # In the user's folder R would load their .RData and .Rprofile. Our few lines are not worth compiling.
        self._process = start_python(
            "mixreport.rbridge.worker", self._scratch.name, TMPDIR=self._scratch.name, R_ENABLE_JIT="0"
        )

    def _exchange(self, request: Any) -> dict[str, Any]:
        alarm = threading.Timer(self.time_limit, self._process.kill)
        alarm.daemon = True
        alarm.start()
        try:
            if request is not None:
                send(request, self._process.stdin)
            return dict(receive(self._process.stdout))
        except (OSError, ValueError, EOFError, pickle.UnpicklingError):
            alarm.join(0.05)
            hung = alarm.finished.is_set()
            raise self._lost(
                f"R gave no answer within {self.time_limit:g} s and was stopped." if hung else "R crashed.", hung
            ) from None
        finally:
            alarm.cancel()

    def _lost(self, message: str, hung: bool) -> RFailed:
        end(self._process)
        self._losses += 1
        with self._life:
            # A hang costs the whole time limit, so it gets no second chance.
            if hung or self._closed or self._losses >= MOST_LOSSES:
                self.trouble = RFailed(f"{message} It was not started again.")
            else:
                self._launch()
        return RFailed(message)

    def ready(self) -> None:
        """Wait until R has loaded mixtools."""
        with self._turn:
            if self.trouble is None and not self._greeted:
                greeting, self._greeted = self._exchange(None), True
                if "problem" in greeting:
                    self.trouble = RUnavailable(**greeting)
                else:
                    self.versions = greeting
            if self.trouble is not None:
                raise self.trouble

    def call(self, name: str, vectors: Sequence[Sequence[float]], text: str = "") -> list[float]:
        """Call a function of the worker's R scripts."""
        with self._turn:
            self.ready()
            answer = self._exchange([name, vectors, text])
        if "error" in answer:
            raise RFailed(f"R stopped with: {answer['error']}")
        return answer["numbers"]

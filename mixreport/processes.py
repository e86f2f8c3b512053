"""Other Python processes, for work that holds the GIL.

multiprocessing's pools would run a script without a `__main__` guard again, and loky's load NumPy in two more
processes before they start. Ours speak over pipes, hear no Ctrl-C, and never outlive the caller.
"""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, Any, TypeVar

Result = TypeVar("Result")
MOST_PROCESSES = 6  # each takes a second and some 200 MB to start


def usable_cores() -> int:
    if (count := os.cpu_count() or 1) <= 2:
        return count
    import joblib  # it heeds a container's limits, but is slow to load

    return int(joblib.cpu_count())


def start_python(module: str, folder: str | None = None, **settings: str) -> Any:
    """Run a module that calls `serve`, with the packages that this process sees."""
    # An R already running in this process leaves marks that would mislead a new one.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("R_SESSION_")}
    environment["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, filter(None, sys.path)))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment | {"OPENBLAS_NUM_THREADS": "1"} | settings,
        cwd=folder,
        start_new_session=True,
    )


def end(process: Any) -> None:
    process.kill()
    process.wait()
    process.stdout.close()
    with suppress(OSError):
        process.stdin.close()


def send(message: Any, pipe: IO[bytes]) -> None:
    # Packed twice, so that reading a message never imports anything.
    pickle.dump(pickle.dumps(message), pipe)
    pipe.flush()


def receive(pipe: IO[bytes]) -> Any:
    return pickle.loads(pickle.load(pipe))


def serve() -> tuple[Callable[[], Any], Callable[[Any], None]]:
    """In a started process, the functions that take the next request and give an answer. Printing goes nowhere."""
    answers, questions = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(0), "rb")
    quiet = os.open(os.devnull, os.O_RDWR)
    os.dup2(quiet, 0)
    os.dup2(quiet, 1)
    requests: queue.Queue[bytes] = queue.Queue()

    def listen() -> None:
        try:
            while True:
                requests.put(pickle.load(questions))
        finally:
            os._exit(0)  # the caller is gone, perhaps killed: never outlive it, even in mid-task

    threading.Thread(target=listen, daemon=True).start()
    return lambda: pickle.loads(requests.get()), lambda answer: send(answer, answers)


class Crew:
    """Processes that share tasks with this one, on at most `cores` cores (None: all).

    One that meets any trouble ends, and its task is done here, so errors are raised as if there were no crew.
    """

    def __init__(self, cores: int | None = None) -> None:
        self.cores, self.members = cores, list[Any]()

    def _hire(self) -> None:
        with suppress(OSError):
            self.members.append(start_python(__name__))

    def prepare(self, function: Callable[..., object], *arguments: Any) -> None:
        """Have a process call `function` now, to be ready for later tasks."""
        if not self.members and min(self.cores or 2, os.cpu_count() or 1) > 1:
            self._hire()
        for member in self.members:
            with suppress(OSError):
                send((function, arguments, False), member.stdin)

    def map(self, function: Callable[..., Result], tasks: Sequence[tuple[Any, ...]], few: int = 1) -> list[Result]:
        """`function(*task)` for each task, begun in order. This process takes the first.

        But up to `few` tasks are quicker than the imports that they need, so a prepared process does them all.
        """
        allowed, joins = min(self.cores or MOST_PROCESSES, MOST_PROCESSES), len(tasks) > few
        if joins:
            for _ in range(min(allowed, usable_cores(), -(-len(tasks) // few)) - 1 - len(self.members)):
                self._hire()
        waiting, results = deque(enumerate(tasks)), dict[int, Result]()

        def work(call: Callable[[tuple[Any, ...]], Result]) -> None:
            for place, task in iter(lambda: _next_of(waiting), None):
                results[place] = call(task)

        def delegate(member: Any) -> None:
            def ask(task: tuple[Any, ...]) -> Any:
                send((function, task, True), member.stdin)
                return receive(member.stdout)

            try:
                work(ask)
            except Exception:
                self.members.remove(member)
                end(member)

        foremen = ThreadPoolExecutor(MOST_PROCESSES)
        try:
            first = waiting.popleft() if joins else None
            delegated = foremen.map(delegate, self.members[: allowed - 1])
            if first is not None:
                results[0] = function(*first[1])
                work(lambda task: function(*task))
            list(delegated)
        finally:
            waiting.clear()
            foremen.shutdown(wait=False)
        return [results[place] if place in results else function(*task) for place, task in enumerate(tasks)]


def _next_of(waiting: deque[Result]) -> Result | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


_AT_WORK = ContextVar[Crew | None]("crew", default=None)


@contextmanager
def crew(cores: int | None = None) -> Iterator[Crew]:
    """The crew of an enclosing block, or else a new one that ends with this block."""
    if (standing := _AT_WORK.get()) is not None:
        standing.cores = cores or standing.cores
        yield standing
        return
    token = _AT_WORK.set(hired := Crew(cores))
    try:
        yield hired
    finally:
        _AT_WORK.reset(token)
        for member in list(hired.members):
            end(member)


def _work_in_a_crew() -> None:
    gc.set_threshold(200_000)
    request, answer = serve()
    try:
        while True:
            function, arguments, wanted = request()
            result = function(*arguments)
            if wanted:
                answer(result)
    finally:
        os._exit(1)


if __name__ == "__main__":
    _work_in_a_crew()

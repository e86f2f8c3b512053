"""Spare processes share tasks, and nothing that happens to one changes an answer or an error."""

import os
import signal
import time

import psutil
import pytest
from support import python, saved

from mixreport.processes import crew


def test_tasks_are_shared_and_answers_come_in_order():
    before = set(psutil.Process().children())
    with crew() as hands:
        assert hands.map(pow, [(2, power) for power in range(20)]) == [2**power for power in range(20)]
        hands.prepare(time.sleep, 0)
        with crew() as inner:
            assert inner.map(os.getpid, [()]) == [hands.members[0].pid]
    assert set(psutil.Process().children()) <= before


def test_one_core_starts_no_process():
    with crew(1) as hands:
        hands.prepare(time.sleep, 0)
        assert hands.map(os.getpid, [()] * 9) == [os.getpid()] * 9
        assert not hands.members


@pytest.mark.parametrize("trouble", ["killed", "cannot prepare", "cannot be sent"])
def test_a_lost_process_leaves_its_task_to_the_caller(trouble):
    with crew() as hands:
        hands.prepare(int, "x" if trouble == "cannot prepare" else "1")
        if trouble == "killed":
            hands.members[0].send_signal(signal.SIGKILL)
        assert hands.map((lambda: os.getpid()) if trouble == "cannot be sent" else os.getpid, [()]) == [os.getpid()]


def test_an_error_is_raised_as_it_is():
    with crew() as hands:
        hands.prepare(time.sleep, 0)
        with pytest.raises(ZeroDivisionError):
            hands.map(divmod, [(1, 0)])


def test_a_script_without_a_guard_runs_once_and_its_folder_is_not_imported(tmp_path):
    saved(tmp_path, "open('imported', 'w')", "queue.py")
    done = python(
        "import sys; sys.path.remove(''); import os, mixreport.processes as p; print('once')\n"
        "with p.crew() as hands: hands.prepare(print, 'unheard'); print(hands.map(os.getpid, [()]) != [os.getpid()])",
        cwd=tmp_path,
    )
    assert (done.stdout, done.stderr) == ("once\nTrue\n", "")
    assert not (tmp_path / "imported").exists()


@pytest.mark.parametrize(("workers", "status"), [("1", 0), ("2", 0), ("0", 2), ("many", 2)])
def test_the_command_takes_any_count_of_workers(cli, tmp_path, workers, status):
    assert cli("simulate", "--di", 0.7, "--trials", 50, "--no-pdf", "--workers", workers, "-o", tmp_path)[0] == status


def test_an_inner_block_can_leave_a_standing_process_idle():
    with crew() as hands:
        hands.prepare(time.sleep, 0)
        with crew(1):
            assert hands.map(os.getpid, [()]) == [os.getpid()]

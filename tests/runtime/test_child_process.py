"""The limits that every user of a child process gets."""

import subprocess
import sys
import textwrap

import psutil
import pytest

from chains.runtime.child_process import (
    ChildEndedError,
    ChildError,
    ChildProcess,
    ChildTimeoutError,
)

MEMORY = 128 * 2**20


@pytest.fixture
def script(tmp_path):
    file = tmp_path / "script.py"
    file.write_text("import os, sys, time\ndef main(text, *given):\n    return eval(text)\n")
    return file


@pytest.fixture
def child(script):
    with ChildProcess(script, memory=MEMORY) as child:
        yield lambda text, *given, seconds=30: child.call(text, *given, seconds=seconds)


def test_large_values_go_both_ways_whatever_is_printed(child):
    value = ["数" * 2**20, b"\0" * 2**20, None]
    assert child("print('x' * 2**18, flush=True) or given[0]", value) == value


def test_an_error_keeps_the_process_and_a_crash_starts_another(child):
    first = child("os.getpid()")
    with pytest.raises(ChildError) as raised:
        child("1 / 0")
    assert (raised.value.kind, child("os.getpid()")) == ("ZeroDivisionError", first)
    with pytest.raises(ChildEndedError, match="last words"):
        child("os.write(2, b'last words'), os.abort()")
    assert child("os.getpid()") != first


def test_it_has_no_secret_of_the_service(child, monkeypatch):
    monkeypatch.setenv("ANY_API_KEY", "secret")
    monkeypatch.setenv("TZ", "Asia/Shanghai")
    found = child("dict(os.environ)")
    assert (found.get("ANY_API_KEY"), found["TZ"]) == (None, "Asia/Shanghai")


@pytest.mark.parametrize("reserves_addresses", [False, True])
def test_memory_is_limited(script, reserves_addresses):
    child = ChildProcess(script, memory=MEMORY, reserves_addresses=reserves_addresses)
    with child, pytest.raises(ChildError, match="MemoryError"):
        child.call(f"len(bytearray({MEMORY}))", seconds=30)


def test_files_are_limited_and_private(child, tmp_path):
    file = tmp_path / "made"
    with pytest.raises(ChildError, match="too large"):
        child(f"open(given[0], 'wb').truncate({3 * MEMORY})", str(file))
    assert file.stat().st_mode & 0o077 == 0


def test_the_deadline_holds_though_the_childs_own_timer_is_off(child):
    pid = child("os.getpid()")
    with pytest.raises(ChildTimeoutError):
        child("sys.modules['signal'].alarm(0), time.sleep(60)", seconds=0.2)
    assert not psutil.pid_exists(pid)


def test_a_call_that_is_no_longer_wanted_ends_the_process(script):
    pids = []

    def check_wanted():
        if pids:
            raise InterruptedError

    child = ChildProcess(script, memory=MEMORY, check_wanted=check_wanted)
    items = child.stream("(time.sleep(n) or os.getpid() for n in (0, 60))", seconds=90)
    with pytest.raises(InterruptedError):
        pids += items
    assert not psutil.pid_exists(pids[0])


@pytest.mark.parametrize("pauses", ["[0]", "[0, 600]"], ids=["idle", "busy"])
def test_it_does_not_outlive_a_service_that_is_killed(script, pauses):
    program = f"""
        import os
        from chains.runtime.child_process import ChildProcess
        child = ChildProcess({str(script)!r}, memory={MEMORY})
        child.call("0", seconds=30)
        print(next(child.stream("(time.sleep(n) or os.getpid() for n in {pauses})", seconds=1)))
        os._exit(0)
    """
    pid = int(subprocess.check_output([sys.executable, "-uc", textwrap.dedent(program)]))
    for _ in range(300):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return
            psutil.Process(pid).wait(0.1)
        except psutil.NoSuchProcess:
            return
        except psutil.TimeoutExpired:
            continue
    pytest.fail("It is still running.")

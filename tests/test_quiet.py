import os
import sys
import threading

from support import python

from retseg._support.quiet import native_logs_muted


def test_stderr_comes_back_when_the_last_of_two_threads_leaves(capfd):
    entered, may_leave = threading.Event(), threading.Event()

    def second():
        with native_logs_muted():
            entered.set()
            may_leave.wait()

    with native_logs_muted():
        (thread := threading.Thread(target=second)).start()
        entered.wait()
    os.write(2, b"chatter")
    may_leave.set()
    thread.join()
    os.write(2, b"heard")
    assert capfd.readouterr().err == "heard"


def test_without_stderr_its_number_is_left_alone(capfd, monkeypatch):
    for name in ("stderr", "__stderr__"):
        monkeypatch.setattr(sys, name, None)
    with native_logs_muted():
        os.write(2, b"another file's")
    assert capfd.readouterr().err == "another file's"


CLOSED = """
import os, sys
from retseg._support.quiet import native_logs_muted
sys.stderr.close()
os.close(2)
with native_logs_muted():
    print("ran")
"""


def test_a_closed_stderr_does_no_harm():
    assert python(CLOSED) == "ran\n"

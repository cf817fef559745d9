"""Reads files without a process for each, which is most of what a small file costs.

For tests of what becomes of a reading. As a program, it is `askserve` with this reader.
"""

import gc
import marshal
import runpy
import sys
from contextlib import AbstractContextManager

import pytest

from chains.spreadsheets import process, worker

SERVE = [sys.executable, "-m", __name__, "serve"]


class QuickReader(AbstractContextManager):
    def __init__(self, *_, **__):
        pass

    def stream(self, *arguments, seconds):
        return worker.main(*marshal.loads(marshal.dumps(arguments)))

    def __exit__(self, *_):
        gc.enable()


@pytest.fixture
def quick_reader(monkeypatch):
    monkeypatch.setattr(process, "ChildProcess", QuickReader)


if __name__ == "__main__":
    process.ChildProcess = QuickReader
    runpy.run_module("app.cli", run_name="__main__")

"""What a `ChildProcess` runs: it takes on its limits, then serves calls of a script's `main`.

Every import here delays every child, so there are few, and none of the service.
"""

import marshal
import os
import signal
import sys
from importlib.machinery import SourceFileLoader
from io import BufferedIOBase
from types import GeneratorType, ModuleType

_LONGEST_MESSAGE = 1000


def send(pipe: BufferedIOBase, message: object) -> None:
    """A message is its length in 8 bytes, then a marshalled value."""
    data = marshal.dumps(message)  # type: ignore[arg-type]
    pipe.write(len(data).to_bytes(8))
    pipe.write(data)
    pipe.flush()


def _confine(limits: list[str]) -> None:
    os.umask(0o077)
    for name, size in (limit.split("=") for limit in limits):
        try:
            import resource

            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (int(size), int(size)))
        except (ImportError, ValueError, OSError):
            continue  # Windows has no such limits, and macOS refuses those on memory.


def _die_after(seconds: float) -> None:
    """Holds inside native code, and if the service dies during a call. Zero lifts it."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, seconds)
        return
    import faulthandler

    faulthandler.cancel_dump_traceback_later()
    if seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)


def _serve(script: str, requests: BufferedIOBase, replies: BufferedIOBase) -> None:
    module = None
    while size := int.from_bytes(requests.read(8)):
        seconds, arguments = marshal.loads(requests.read(size))
        _die_after(seconds)
        try:
            if module is None:
                # By its path, since importing its package would import much of the service.
                module = sys.modules["worker"] = ModuleType("worker")
                SourceFileLoader("worker", script).exec_module(module)
            result = module.main(*arguments)
            if isinstance(result, GeneratorType):
                for item in result:
                    send(replies, ("item", item))
                result = None
            send(replies, ("result", result))
            del result
        except Exception as error:
            send(replies, ("error", (type(error).__name__, str(error)[:_LONGEST_MESSAGE])))
        _die_after(0)


if __name__ == "__main__":
    _confine(sys.argv[2].split())
    sys.path += sys.argv[3:]
    with open(0, "rb") as from_service, os.fdopen(os.dup(1), "wb") as to_service:
        os.dup2(2, 1)  # Whatever a library prints must not be taken for a reply.
        _serve(sys.argv[1], from_service, to_service)
    os._exit(0)

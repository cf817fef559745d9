"""llama.cpp. In a process of its own, it cannot take the service down with it."""

import asyncio
import json
import secrets
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from yarl import URL

from chains.errors import AskServeError
from chains.models.calls import faults
from chains.models.calls.partial_reply import PartialReply
from chains.models.embedded.facts import MemoryPlan
from chains.models.embedded.machine import usable_cores
from chains.models.embedded.weights import Weights, cannot_load
from chains.models.hosted.endpoint import Endpoint
from chains.notices import Notice
from chains.runtime.child_process import environment_without_secrets

LOAD_SECONDS = 600
_SCRIPT = Path(__file__).with_name("llama_process.py")
_TUNING = {
    # Threads that spin while they wait slow each other down on a busy machine.
    "GOMP_SPINCOUNT": "10000",
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
}
# How the names begin that tune Python, the threads, the memory and the graphics cards.
_ENGINE_VARIABLES = (
    *("PYTHON", "GLIBC_", "MALLOC_", "OMP_", "GOMP_", "GGML_"),
    *("CUDA_", "HIP_", "HSA_", "ROCR_", "VK_"),
)


class LlamaEngine:
    """A process that has ended is started again by the next call."""

    def __init__(self, weights: Weights, plan: MemoryPlan) -> None:
        self._weights = weights
        self._plan = plan
        self._lock = threading.Lock()
        self._server = _Server(weights, plan)

    async def complete(self, body: dict[str, Any], partial: PartialReply) -> None:
        if self._server.process.poll() is not None:
            await asyncio.to_thread(self._restart)
        server = self._server
        try:
            await server.endpoint.complete(body, partial)
        except AskServeError as error:
            if error.code in ("context_too_long", "unusable_output"):
                raise
            reason = await asyncio.to_thread(server.cause_of_end)
            raise faults.engine_failed(reason or str(error).rpartition("It said: ")[2]) from None

    def close(self) -> None:
        self._server.stop()

    def _restart(self) -> None:
        with self._lock:
            if self._server.process.poll() is not None:
                try:
                    self._server = _Server(self._weights, self._plan)
                except AskServeError as error:
                    raise faults.engine_failed(str(error)) from None


class _Server:
    """Listens on loopback, and answers only to a key that no other process is told."""

    def __init__(self, weights: Weights, plan: MemoryPlan) -> None:
        self._needs = f"{plan.total_bytes / 1e9:.1f} GB"
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [sys.executable, "-P", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=_TUNING | environment_without_secrets(*_ENGINE_VARIABLES),
            # Ctrl-C is for the service, which lets its calls finish first.
            start_new_session=True,
        )
        self.stop = weakref.finalize(self, _stop, self.process, self._log)
        key = secrets.token_urlsafe(32)
        settings = {"file": str(weights.path), "key": key, "threads": usable_cores()}
        address = self._start(settings | asdict(plan))
        if not address.startswith("http://127.0.0.1:"):
            reason = self.cause_of_end() or Notice(
                "model.engine_no_address", "the engine gave no address."
            )
            self.stop()
            raise cannot_load(weights.name, reason)
        # The server closes a connection after a stream without saying so.
        url = URL(address) / "v1/chat/completions"
        self.endpoint = Endpoint(url, key, quota_is_throttling=False, keep_alive=False)

    def _start(self, settings: dict[str, Any]) -> str:
        assert self.process.stdin and self.process.stdout
        deadline = threading.Timer(LOAD_SECONDS, self.process.terminate)
        deadline.start()
        try:
            with suppress(OSError):
                self.process.stdin.write(json.dumps(settings).encode() + b"\n")
                self.process.stdin.flush()
            return self.process.stdout.readline().decode(errors="replace").strip()
        finally:
            deadline.cancel()

    def cause_of_end(self) -> str:
        """Empty if the process is still running."""
        try:
            status = self.process.wait(timeout=1)
        except subprocess.TimeoutExpired:
            return ""
        if not self.stop.alive:
            return Notice("model.engine_closed", "it was closed.")
        if status == -9:
            return Notice(
                "model.engine_killed",
                "the system killed it, most likely for lack of memory. It needs {needs}. "
                "Free some, or use a smaller or a hosted model.",
                needs=self._needs,
            )
        if status == -signal.SIGILL:
            return Notice(
                "model.engine_needs_avx2",
                "this processor lacks instructions that it needs (AVX2). Use a hosted model.",
            )
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()[-50:]
        errors = [line.partition(" E ")[2] for line in lines if " E " in line]
        return faults.quote((errors[:1] or lines[-1:] or [f"it ended with status {status}."])[0])


def _stop(process: subprocess.Popen[bytes], log: IO[bytes]) -> None:
    with suppress(OSError), process, log:
        process.kill()

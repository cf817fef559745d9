"""Downloads, by the hub's own client, from a small hub on loopback."""

import hashlib
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chains.errors import ConfigurationError, ModelUnavailableError
from chains.models import ModelOptions, create_model
from chains.models.calls.faults import NoModelError
from tests.support.local_models import random_model, saved
from tests.support.waiting import free_port

pytest.importorskip("xllamacpp", reason="needs the local extra")

from huggingface_hub import constants

from chains.models.embedded import hub as hub_client
from chains.models.embedded.defaults import default_weights
from chains.models.embedded.weights import named_weights

QWEN, QWEN_GGUF = "Qwen/Qwen3-1.7B", "ggml-org/Qwen3-1.7B-GGUF"
SECOND, TINY = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
PLENTY = 16 * 10**9
COMMIT = "a" * 40
NEEDED = random_model()
FILES = NEEDED | {"onnx/model.onnx": bytes(3_000_000), "README.md": b"#"}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.server.log.append(path)
        name = "/".join(path.removeprefix("/api/models").split("/")[1:3])
        files = self.server.models.get(name, {})
        sizes = [{"size": len(data), "rfilename": file} for file, data in files.items()]
        if "/resolve/" in path:
            body = files.get(path.split("/", 5)[5], b"")
        elif "/tree/" in path:
            tree = [{"type": "file", "path": s["rfilename"], "oid": COMMIT, **s} for s in sizes]
            body = json.dumps(tree).encode()
        else:
            # As some mirrors do, this listing leaves the sizes out.
            siblings = [{"rfilename": file} for file in files]
            body = json.dumps({"id": name, "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200 if files else self.server.refusal)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path, own_cache):
    def point_at(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.models, server.log, server.refusal = {TINY: FILES}, [], 403
        server.go_offline = lambda: point_at(free_port())
        point_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_size_comes_first_then_progress_and_only_needed_files_come_once(hub, own_cache):
    hub.models[QWEN] = FILES
    weights = default_weights(PLENTY, hub.log.append)
    said = [line.strip() for line in hub.log if not line.startswith("/")]
    first = hub.log.index(said[0])
    assert said[0] == f"Downloading {QWEN} (4 MB), once."
    assert not any("/resolve/" in path for path in hub.log[:first])
    assert said.index("downloading: 100%") < said.index("quantising: 50%") < len(said) - 1
    assert said[-1] == "quantising: 100%"
    assert {file.name for file in hub_client.cached(QWEN).iterdir()} == NEEDED.keys()
    hub.log.clear()
    assert default_weights(PLENTY, hub.log.append) == weights
    assert (weights.name, weights.path.parent, hub.log) == (QWEN, own_cache, [])


def test_the_download_can_be_deleted_once_it_is_quantised(hub):
    weights = named_weights(TINY, print)
    shutil.rmtree(constants.HF_HUB_CACHE)
    hub.go_offline()
    assert named_weights(TINY, print) == weights


def test_the_default_comes_in_four_bits_where_the_hub_has_them(hub, tmp_path):
    gguf = named_weights(str(saved(NEEDED, tmp_path / "model")), print).path.read_bytes()
    hub.models[QWEN] = FILES
    hub.models[QWEN_GGUF] = {"Q-Q8_0.gguf": b"8", "Q-Q4_K_M.gguf": gguf, "mmproj-Q4_K_M.gguf": b"v"}
    weights = default_weights(PLENTY, print)
    assert (weights.name, weights.path.name) == (QWEN, "Q-Q4_K_M.gguf")
    assert {path.rpartition("/")[2] for path in hub.log if "/resolve/" in path} == {"Q-Q4_K_M.gguf"}
    hub.go_offline()
    assert default_weights(PLENTY, print) == weights


def test_a_refused_default_gives_way_to_the_next_which_then_works_offline(hub):
    hub.models[SECOND] = FILES
    said = []
    assert default_weights(PLENTY, said.append).name == SECOND
    assert said[0].params["why"].code == "model.refused_by_hub"
    hub.go_offline()
    assert default_weights(PLENTY, said.append).name == SECOND
    assert said[-1].params["why"].code == "model.not_downloaded"


@pytest.mark.parametrize(
    ("free", "offered", "reason"),
    [(2_199_000_000, [QWEN, SECOND], "too_little_memory"), (PLENTY, [], "defaults_refused")],
)
def test_a_model_too_small_to_trust_never_stands_in(hub, free, offered, reason):
    named_weights(TINY, print)
    hub.models |= dict.fromkeys(offered, FILES)
    hub.log.clear()
    with pytest.raises(NoModelError) as caught:
        default_weights(free, print)
    assert caught.value.args[0].code == f"model.{reason}"
    assert not any("/resolve/" in path for path in hub.log)


def test_a_named_model_is_never_replaced(hub):
    with pytest.raises(ConfigurationError, match="HTTP 403"):
        named_weights(QWEN, print)
    assert not any(TINY in path for path in hub.log)


def test_a_hub_that_is_down_has_not_refused(hub):
    hub.refusal = 500
    with pytest.raises(ModelUnavailableError, match="HTTP 500"):
        default_weights(PLENTY, print)
    hub.go_offline()
    with pytest.raises(ModelUnavailableError, match="HF_ENDPOINT"):
        default_weights(PLENTY, print)


def test_an_interrupted_download_is_finished(hub):
    file = hub_client.download(TINY, print) / "model.safetensors"
    file.resolve().unlink()
    file.unlink()
    assert named_weights(TINY, print).path.suffix == ".gguf"
    assert file.read_bytes() == NEEDED["model.safetensors"]


def test_another_architecture_is_sent_to_gguf_before_its_weights_download(hub, tmp_path):
    files = hub.models["some/gemma"] = random_model("gemma")
    for name in ("some/gemma", saved(files, tmp_path / "gemma")):
        with pytest.raises(ConfigurationError) as caught:
            named_weights(str(name), print)
        assert caught.value.args[0].params["reason"].code == "model.needs_gguf"
    assert not any(path.endswith(".safetensors") for path in hub.log)


def test_what_is_not_a_model_is_named(hub, tmp_path):
    hub.models["some/onnx"] = {"model.onnx": b"1"}
    saved({"model.safetensors.index.json": b"{"}, tmp_path / "torn")
    saved(NEEDED | {"model.safetensors": NEEDED["model.safetensors"][:-9]}, tmp_path / "cut")
    saved(NEEDED | {"config.json": b"{"}, tmp_path / "garbled")
    saved(NEEDED | {"tokenizer_config.json": b"{}"}, tmp_path / "base")
    gguf = named_weights(TINY, print).path.read_bytes()
    saved({"cut.gguf": gguf[:-1000], "empty.gguf": b"", "page.gguf": b"<html>" * 9}, tmp_path)
    for name, complaint in [
        (tmp_path / "torn", "a valid model.safetensors.index.json"),
        (tmp_path / "cut", "model.safetensors is cut short"),
        (tmp_path / "garbled", "Cannot load the model garbled"),
        (tmp_path / "base", "no chat template"),
        *((tmp_path / f"{each}.gguf", "not a whole GGUF") for each in ("cut", "empty", "page")),
        ("some/onnx", "no safetensors"),
        ("not a name", "neither a folder"),
        ("absent.gguf", "nor a GGUF file"),
        (tmp_path / "absent", "not a folder"),
        (tmp_path, "lacks config.json"),
    ]:
        with pytest.raises(ConfigurationError, match=complaint):
            named_weights(str(name), print)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ConfigurationError, match=r"pip install .askserve\[local\]"):
        create_model(ModelOptions(provider="local"))

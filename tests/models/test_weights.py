"""Downloads, by the hub's own client, from a small hub on loopback."""

import hashlib
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from chains.errors import ConfigurationError, ModelUnavailableError
from chains.models import ModelOptions, create_model
from tests.support.waiting import free_port

constants = pytest.importorskip("huggingface_hub.constants", reason="needs the local extra")

from chains.models.weights import DEFAULT_MODEL, STAND_IN, find_weights  # noqa: E402

COMMIT = "a" * 40
NEEDED = {
    "config.json": b"{}",
    "tokenizer.json": b"{ }",
    "tokenizer_config.json": b"{  }",
    "model.safetensors": bytes(2_000_000),
}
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
def hub(monkeypatch, tmp_path):
    def point_at(port):
        url = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(constants, "ENDPOINT", url)
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.models, server.log, server.refusal = {STAND_IN: FILES}, [], 403
        server.go_offline = lambda: point_at(free_port())
        point_at(server.server_port)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_the_size_comes_first_and_only_needed_files_come_once(hub):
    hub.models[DEFAULT_MODEL] = FILES
    weights = find_weights("", hub.log.append)
    said = hub.log.index(f"Downloading {DEFAULT_MODEL} (2 MB), once.")
    assert not any("/resolve/" in path for path in hub.log[:said])
    assert {file.name for file in weights.folder.iterdir()} == NEEDED.keys()
    hub.log.clear()
    assert find_weights("", hub.log.append) == weights
    assert (weights.name, hub.log) == (DEFAULT_MODEL, [])


def test_a_refused_default_is_replaced_and_then_works_offline(hub):
    said = []
    assert find_weights("", said.append).name == STAND_IN
    assert said[0] == f"The model hub refused {DEFAULT_MODEL}, so {STAND_IN} stands in."
    hub.go_offline()
    assert find_weights("", said.append).name == STAND_IN
    assert "could not be downloaded" in said[-1]


def test_a_named_model_is_never_replaced(hub):
    with pytest.raises(ConfigurationError, match="HTTP 403"):
        find_weights(DEFAULT_MODEL, print)
    assert not any(STAND_IN in path for path in hub.log)


def test_a_hub_that_is_down_has_not_refused(hub):
    hub.refusal = 500
    with pytest.raises(ModelUnavailableError, match="HTTP 500"):
        find_weights("", print)
    hub.go_offline()
    with pytest.raises(ModelUnavailableError, match="HF_ENDPOINT"):
        find_weights("", print)


def test_an_interrupted_download_is_finished(hub):
    file = find_weights(STAND_IN, print).folder / "model.safetensors"
    file.resolve().unlink()
    file.unlink()
    assert find_weights(STAND_IN, print).size == 2_000_000


def test_what_is_not_a_model_is_named(hub, tmp_path):
    hub.models["some/gguf"] = {"model.gguf": b"1"}
    (tmp_path / "torn").mkdir()
    (tmp_path / "torn/model.safetensors.index.json").write_text("{")
    for name, complaint in [
        (str(tmp_path / "torn"), "a valid model.safetensors.index.json"),
        ("some/gguf", "no safetensors"),
        ("not a name", "neither a folder"),
        (str(tmp_path / "absent"), "not a folder"),
        (str(tmp_path), "lacks config.json"),
    ]:
        with pytest.raises(ConfigurationError, match=complaint):
            find_weights(name, print)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.delitem(sys.modules, "chains.models.embedded", raising=False)
    monkeypatch.setitem(sys.modules, "mistralrs", None)
    with pytest.raises(ConfigurationError, match=r"pip install .askserve\[local\]"):
        create_model(ModelOptions(provider="local"))

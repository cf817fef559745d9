"""From safetensors to GGUF, on tiny random models."""

import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from chains.errors import ConfigurationError
from chains.models import ModelOptions, create_model
from tests.support.local_models import random_model, saved
from tests.support.service import ROOT

pytest.importorskip("xllamacpp", reason="needs the local extra")

import gguf
import numpy as np
from gguf.utility import SafetensorsLocal

from chains.models.embedded import conversion
from chains.models.embedded.weights import named_weights

pytestmark = pytest.mark.usefixtures("embedded_engine")

Format = gguf.GGMLQuantizationType


@pytest.fixture
def folder(tmp_path, own_cache):
    return saved(random_model(), tmp_path / "model")


# Recorded from mistral.rs 0.9.5, which reads the safetensors as they are.
@pytest.mark.parametrize(
    ("kind", "text"), [("llama", "sKyWdGdmPx"), ("qwen2", "rUDPrruIjO"), ("qwen3", "uTIuTIcdSd")]
)
def test_unrounded_it_writes_what_another_engine_wrote(
    tmp_path, own_cache, monkeypatch, kind, text
):
    monkeypatch.setattr(conversion, "format_for", lambda *_: Format.F32)
    model = create_model(ModelOptions(model=str(saved(random_model(kind), tmp_path / kind))))
    reply = model.invoke("Is this the 27th? Then say so.", max_tokens=10)
    assert (reply.usage_metadata["input_tokens"], reply.content) == (46, text)


@pytest.mark.parametrize("expected", [Format.Q4_K, Format.Q4_0])
def test_weights_take_four_bits_and_stay_close(folder, monkeypatch, expected):
    if expected == Format.Q4_0:
        monkeypatch.setattr(conversion, "_engines_quantiser", lambda: None)
    tensors = {t.name: t for t in gguf.GGUFReader(named_weights(str(folder), print).path).tensors}
    stored = SafetensorsLocal(folder / "model.safetensors").tensors
    original = stored["model.layers.1.mlp.up_proj.weight"].mmap_bytes().view(np.float32)
    packed = tensors["blk.1.ffn_up.weight"]
    error = gguf.dequantize(packed.data, packed.tensor_type).ravel() - original
    assert (packed.tensor_type, packed.n_bytes * 8 / original.size) == (expected, 4.5)
    assert error.std() < 0.1 * original.std()
    assert tensors["token_embd.weight"].tensor_type == Format.Q8_0


def test_a_start_that_is_killed_while_quantising_leaves_nothing_broken(folder, own_cache):
    script = (
        "import os, sys\n"
        "from pathlib import Path\n"
        "from chains.models.embedded import cache, weights\n"
        "cache.user_cache_path = lambda _: Path(sys.argv[2])\n"
        "weights.named_weights(sys.argv[1], lambda line: '50%' in line and os._exit(9))"
    )
    killed = subprocess.run([sys.executable, "-c", script, folder, own_cache.parent], cwd=ROOT)
    assert killed.returncode == 9
    assert list(own_cache.glob("*.partial")) and not list(own_cache.glob("*.gguf"))
    assert create_model(ModelOptions(model=str(folder))).invoke("Hello", max_tokens=3).content
    assert not list(own_cache.glob("*.partial"))


def test_starts_at_the_same_moment_quantise_once(folder):
    said = []
    with ThreadPoolExecutor(3) as pool:
        found = set(pool.map(lambda _: named_weights(str(folder), said.append), range(3)))
    assert len(found) == sum(line.startswith("Quantising") for line in said) == 1


def test_a_damaged_copy_or_a_changed_folder_is_quantised_again(folder, own_cache):
    first = named_weights(str(folder), print).path
    whole = first.read_bytes()
    first.write_bytes(whole[:-5000])
    assert named_weights(str(folder), print).path.read_bytes() == whole
    saved(random_model("qwen3"), folder)
    second = named_weights(str(folder), print).path
    assert list(own_cache.glob("*.gguf")) == [second] != [first]


def failing_with(code):
    def write(*_):
        raise OSError(code, os.strerror(code))

    return write


def test_a_full_disk_is_named(folder, own_cache, monkeypatch):
    monkeypatch.setattr(gguf.GGUFWriter, "write_tensor_data", failing_with(errno.ENOSPC))
    with pytest.raises(ConfigurationError, match=r"No space left.*XDG_CACHE_HOME"):
        named_weights(str(folder), print)
    assert [file.suffix for file in own_cache.iterdir()] in ([], [".lock"])


def test_a_cache_that_cannot_be_written_is_named(folder, own_cache):
    own_cache.parent.write_text("a file, where the folder should be")
    with pytest.raises(ConfigurationError, match="XDG_CACHE_HOME"):
        named_weights(str(folder), print)

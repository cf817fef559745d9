"""From a folder of safetensors to a 4-bit GGUF file, a few rows at a time."""

import ctypes
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from math import prod
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import xllamacpp.xllamacpp
from gguf import GGML_QUANT_SIZES, quant_shape_to_byte_shape, quants
from gguf import GGMLQuantizationType as Format
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from chains.models.embedded.facts import checked_template
from chains.models.embedded.hub import SAFETENSORS
from chains.models.embedded.machine import usable_cores
from chains.models.embedded.progress import Progress
from chains.notices import Notice

_ARCHITECTURES = {
    "llama": gguf.MODEL_ARCH.LLAMA,
    "qwen2": gguf.MODEL_ARCH.QWEN2,
    "qwen3": gguf.MODEL_ARCH.QWEN3,
}
# llama.cpp knows each way of splitting text by a name. These are their first steps.
_QWEN_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPLITTERS: dict[str, dict[str, Any]] = {
    "smollm": {"type": "Digits", "individual_digits": True},
    "qwen2": {"type": "Split", "pattern": {"Regex": _QWEN_WORDS}},
}
_WEIGHTS_AT_ONCE = 1 << 20
_NEEDS_GGUF = Notice(
    "model.needs_gguf",
    "only the unquantised safetensors of Qwen2, Qwen3 and SmolLM2 can be read. Use a GGUF file "
    "of it, or a hub repository of them: ASKSERVE_MODEL=local:FILE.gguf.",
)


class Conversion:
    """A ValueError says why a model is not one that is known to convert exactly."""

    def __init__(self, folder: Path) -> None:
        """The weights need not be there yet, so a model can be refused before they download."""
        self.config = config = json.loads((folder / "config.json").read_bytes())
        self.tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        steps = (self.tokenizer.get("pre_tokenizer") or {}).get("pretokenizers") or [{}]
        splitters = [name for name, step in _SPLITTERS.items() if step.items() <= steps[0].items()]
        if (
            config.get("model_type") not in _ARCHITECTURES
            or not splitters
            or [step.get("type") for step in steps[1:]] != ["ByteLevel"]
            or _rope(config).get("rope_type", _rope(config).get("type", "default")) != "default"
            or config.get("hidden_act", "silu") != "silu"
            or config.get("use_sliding_window")
        ):
            raise ValueError(_NEEDS_GGUF)
        self.splitter = splitters[0]
        self.special_tokens = gguf.SpecialVocab(folder, load_merges=True)
        checked_template(self.special_tokens.chat_template)
        self.tensors = dict(self._named_tensors(folder))
        if config.get("tie_word_embeddings"):
            self.tensors.pop("output.weight", None)

    def _named_tensors(self, folder: Path) -> Iterator[tuple[str, LocalTensor]]:
        architecture = _ARCHITECTURES[self.config["model_type"]]
        names = gguf.get_tensor_name_map(architecture, self.config["num_hidden_layers"])
        for file in sorted(folder.glob(SAFETENSORS)):
            for stored_name, tensor in SafetensorsLocal(file).tensors.items():
                name = names.get_name(stored_name, try_suffixes=(".weight", ".bias"))
                if name is None or tensor.dtype not in ("BF16", "F16", "F32"):
                    raise ValueError(_NEEDS_GGUF)
                if tensor.data_range.offset + tensor.data_range.size > file.stat().st_size:
                    raise ValueError(
                        Notice(
                            "model.file_cut",
                            "{file} is cut short. Download it again.",
                            file=file.name,
                        )
                    )
                yield name, tensor

    @property
    def size(self) -> int:
        return sum(tensor.data_range.size for tensor in self.tensors.values())

    def write(self, file: Path, progress: Progress) -> None:
        formats = {name: format_for(name, each.shape) for name, each in self.tensors.items()}
        with closing(gguf.GGUFWriter(file, self.config["model_type"])) as writer:
            self._write_shape(writer)
            self._write_vocabulary(writer)
            for name, tensor in self.tensors.items():
                shape = quant_shape_to_byte_shape(tensor.shape, formats[name])
                writer.add_tensor_info(name, shape, np.dtype(np.uint8), prod(shape), formats[name])
            writer.write_header_to_file()
            writer.write_kv_data_to_file()
            writer.write_ti_data_to_file()
            with ThreadPoolExecutor(usable_cores()) as pool:
                for name, tensor in self.tensors.items():
                    writer.write_tensor_data(self._packed(name, formats[name], pool))
                    progress.advance(tensor.data_range.size)

    def _packed(self, name: str, target: Format, pool: ThreadPoolExecutor) -> NDArray[np.uint8]:
        tensor = self.tensors[name]
        rows = tensor.mmap_bytes().reshape(tensor.shape[0], -1)
        if self.config["model_type"] == "llama" and (heads := self._rotated_heads(name)):
            # Llama rotates a head's two halves, and llama.cpp its neighbouring pairs.
            rows = rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)
        rows = rows.reshape(prod(tensor.shape[:-1]), -1)
        stored = Format[tensor.dtype]
        blocks = np.array_split(rows, min(len(rows), prod(tensor.shape) // _WEIGHTS_AT_ONCE + 1))
        packed = pool.map(lambda block: quantised(gguf.dequantize(block, stored), target), blocks)
        return np.concatenate(list(packed))

    def _rotated_heads(self, name: str) -> int:
        queries, keys, _ = self._heads()
        return queries if ".attn_q." in name else keys if ".attn_k." in name else 0

    def _heads(self) -> tuple[int, int, int]:
        """How many there are for queries and for keys, and the width of each."""
        config, count = self.config, self.config["num_attention_heads"]
        width = config.get("head_dim") or config["hidden_size"] // count
        return count, config.get("num_key_value_heads") or count, width

    def _write_shape(self, writer: gguf.GGUFWriter) -> None:
        config = self.config
        queries, keys, width = self._heads()
        writer.add_block_count(config["num_hidden_layers"])
        writer.add_context_length(config["max_position_embeddings"])
        writer.add_embedding_length(config["hidden_size"])
        writer.add_feed_forward_length(config["intermediate_size"])
        writer.add_head_count(queries)
        writer.add_head_count_kv(keys)
        writer.add_key_length(width)
        writer.add_value_length(width)
        writer.add_rope_freq_base(config.get("rope_theta") or _rope(config).get("rope_theta", 1e4))
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    def _write_vocabulary(self, writer: gguf.GGUFWriter) -> None:
        kind = gguf.TokenType
        # The weights may have more rows than there are tokens.
        count = self.tensors["token_embd.weight"].shape[0]
        entries = {number: (f"[PAD{number}]", kind.UNUSED) for number in range(count)}
        entries |= {
            n: (token, kind.NORMAL) for token, n in self.tokenizer["model"]["vocab"].items()
        }
        entries |= {
            token["id"]: (token["content"], kind.CONTROL if token["special"] else kind.USER_DEFINED)
            for token in self.tokenizer.get("added_tokens", ())
        }
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(self.splitter)
        writer.add_token_list([entries[number][0] for number in range(count)])
        writer.add_token_types([entries[number][1] for number in range(count)])
        self.special_tokens.add_to_gguf(writer, quiet=True)


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    return config.get("rope_scaling") or config.get("rope_parameters") or {}


def format_for(name: str, shape: tuple[int, ...]) -> Format:
    """The smallest format that the rows divide into. The vocabulary's rows keep 8 bits."""
    if len(shape) == 1:
        return Format.F32
    formats = [Format.Q8_0, Format.F16]
    if name not in ("token_embd.weight", "output.weight") and _divides(Format.Q4_K, shape):
        formats.insert(0, Format.Q4_K if _engines_quantiser() else Format.Q4_0)
    return next(each for each in formats if _divides(each, shape))


def quantised(rows: NDArray[np.float32], target: Format) -> NDArray[np.uint8]:
    quantiser = _engines_quantiser()
    if target != Format.Q4_K or quantiser is None:
        return quants.quantize(rows, target).view(np.uint8)
    rows = np.ascontiguousarray(rows, np.float32)
    packed = np.empty(quant_shape_to_byte_shape(rows.shape, target), np.uint8)
    quantiser(target, rows.ctypes.data, packed.ctypes.data, 0, *rows.shape, None)
    return packed


def _divides(target: Format, shape: tuple[int, ...]) -> bool:
    return shape[-1] % GGML_QUANT_SIZES[target][0] == 0


@cache
def _engines_quantiser() -> Callable[..., int] | None:
    """Only ggml itself writes Q4_K. The engine's Windows build does not export the function."""
    function = getattr(ctypes.CDLL(xllamacpp.xllamacpp.__file__), "ggml_quantize_chunk", None)
    if function is not None:
        pointer, count = ctypes.c_void_p, ctypes.c_int64
        function.argtypes = [ctypes.c_int, pointer, pointer, count, count, count, pointer]
        function.restype = ctypes.c_size_t
    return function

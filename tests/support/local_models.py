"""Models on disk for tests: the real 135M one under another template, and tiny random ones."""

import json
import string
import sys

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# `askserve`, on a machine with too little memory for a default model.
SHORT_OF_MEMORY = [
    sys.executable,
    "-c",
    "from chains.models.embedded import machine; machine.free_memory = lambda: 1_500_000_000\n"
    "from app.cli import main; main()",
]
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# The same tool format as Qwen's.
TOOL_TEMPLATE = (
    "{% if tools %}<|im_start|>system\n{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}"
    'Call with <tool_call>{"name":..}</tool_call><|im_end|>\n{% endif %}'
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content or '' }}"
    "{% for call in m.tool_calls or [] %}<tool_call>\n"
    '{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}'
    "\n</tool_call>{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def small_model_folder():
    from chains.models.embedded import hub

    return hub.cached(SMALL) or hub.download(SMALL, print)


def small_model_with(folder, **changes):
    """The same weights. `changes` go into the files that they are named after."""
    for file in small_model_folder().iterdir():
        if file.stem in changes:
            changed = json.loads(file.read_bytes()) | changes[file.stem]
            (folder / file.name).write_text(json.dumps(changed))
        else:
            (folder / file.name).symlink_to(file)
    return str(folder)


def worked_sums():
    """Turns from which even the 135M model learns to call the calculator."""
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    turns = []
    for expression, result in [("1+2", "3"), ("7*8", "56"), ("9-4", "5")]:
        call = {"name": "calculator", "args": {"expression": expression}, "id": result}
        turns += [HumanMessage(f"What is {expression}?"), AIMessage("", tool_calls=[call])]
        turns += [ToolMessage(result, tool_call_id=result), AIMessage(f"It is {result}.")]
    return turns


def random_model(kind="llama", *, chinese_words=0):
    """The files, by name, of a two-layer model that writes seeded nonsense in letters."""
    import numpy as np
    from gguf.vocab import bytes_to_unicode

    spelling = bytes_to_unicode()
    chinese = [chr(0x4E00 + number).encode() for number in range(chinese_words)]
    tokens = [*spelling.values(), "th", *("".join(map(spelling.get, each)) for each in chinese)]
    marks = ["<|im_start|>", "<|im_end|>"]
    width, heads, kept_heads, head_width, size = 256, 4, 2, 64, len(tokens) + len(marks)
    shapes = {"model.embed_tokens.weight": (size, width), "lm_head.weight": (size, width)}
    shapes["model.norm.weight"] = (width,)
    for layer in ("model.layers.0", "model.layers.1"):
        for name in ("input_layernorm", "post_attention_layernorm"):
            shapes[f"{layer}.{name}.weight"] = (width,)
        for name in ("mlp.gate_proj", "mlp.up_proj", "mlp.down_proj", "self_attn.o_proj"):
            shapes[f"{layer}.{name}.weight"] = (width, width)
        for name, count in (("q", heads), ("k", kept_heads), ("v", kept_heads)):
            shapes[f"{layer}.self_attn.{name}_proj.weight"] = (count * head_width, width)
            if kind == "qwen2":
                shapes[f"{layer}.self_attn.{name}_proj.bias"] = (count * head_width,)
            if kind == "qwen3" and name != "v":
                shapes[f"{layer}.self_attn.{name}_norm.weight"] = (head_width,)

    random = np.random.default_rng(0)
    header, data = {}, b""
    for name, shape in shapes.items():
        weights = random.normal(1.5 if "norm" in name else 0, 0.07, shape).astype(np.float32)
        if name == "lm_head.weight":
            weights[[token not in set(string.ascii_letters) for token in tokens + marks]] = 0
        offsets = [len(data), len(data) + weights.nbytes]
        header[name] = {"dtype": "F32", "shape": shape, "data_offsets": offsets}
        data += weights.tobytes()
    listing = json.dumps(header).encode()
    listing += b" " * (-len(listing) % 8)

    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    documents = {
        "config.json": {
            "architectures": [f"{kind.title()}ForCausalLM"],
            "model_type": kind,
            "hidden_act": "silu",
            "hidden_size": width,
            "intermediate_size": width,
            "head_dim": head_width,
            "num_attention_heads": heads,
            "num_key_value_heads": kept_heads,
            "num_hidden_layers": 2,
            "max_window_layers": 2,
            "use_sliding_window": False,
            "max_position_embeddings": 512,
            "rms_norm_eps": 1e-6,
            "rope_theta": 500.0,
            "tie_word_embeddings": False,
            "vocab_size": size,
            "eos_token_id": size - 1,
        },
        "tokenizer_config.json": {"chat_template": CHAT_TEMPLATE, "eos_token": marks[1]},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": len(tokens) + place, "content": mark, "special": True, **flags}
                for place, mark in enumerate(marks)
            ],
            "pre_tokenizer": {
                "type": "Sequence",
                "pretokenizers": [{"type": "Digits", "individual_digits": True}, byte_level],
            },
            "decoder": byte_level,
            "model": {
                "type": "BPE",
                "vocab": {token: number for number, token in enumerate(tokens)},
                "merges": ["t h"],
            },
        },
    }
    files = {name: json.dumps(document).encode() for name, document in documents.items()}
    return files | {"model.safetensors": len(listing).to_bytes(8, "little") + listing + data}


def saved(files, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder

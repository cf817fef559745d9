"""The engine's own process. It reads its settings, says its address, and ends with its input.

It is run as a script, so that it loads nothing but the engine.
"""

import json
import os
import sys


def main() -> None:
    import xllamacpp

    given = json.loads(sys.stdin.readline())
    params = xllamacpp.CommonParams()
    params.model.path = given["file"]
    params.model_alias = {"embedded"}
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [given["key"]]
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.verbosity = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = given["threads"]
    params.n_ctx, params.n_parallel = given["context_tokens"], 1
    params.cache_ram_mib = given["remembered_bytes"] >> 20
    # A cancelled call stops between two batches of its prompt.
    params.n_batch = params.n_ubatch = 128
    # The weights are rearranged as they load, so a mapped file would hold them twice.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    if given["eight_bit_state"]:
        params.cache_type_k = params.cache_type_v = xllamacpp.ggml_type.GGML_TYPE_Q8_0
    server = xllamacpp.Server(params)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    # The server's own shutdown would wait for the call that it is working on.
    os._exit(0)


if __name__ == "__main__":
    main()

"""For `make run`: exits with 0 if `askserve serve`, given these arguments, needs the engine."""

import sys
from argparse import ArgumentParser
from pathlib import Path

from app.chain_options import choose_fallback, choose_model
from app.settings import load_settings
from chains.errors import ConfigurationError


def uses_embedded_model(arguments: list[str]) -> bool:
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", type=Path, nargs="?")
    try:
        settings = load_settings(parser.parse_known_args(arguments)[0].config)
        first = choose_model(settings)
        models = first, choose_fallback(settings, first)
    except ConfigurationError:
        return False  # The service will say what is wrong.
    return any(model and model.provider == "local" for model in models)


if __name__ == "__main__":
    sys.exit(not uses_embedded_model(sys.argv[1:]))

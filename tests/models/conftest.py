import pytest

from chains.models import ModelOptions, create_model
from chains.models.calls import base_model


@pytest.fixture
def hosted(scripted, monkeypatch):
    """Makes a model that talks to the scripted server, with next to no wait between retries."""
    monkeypatch.setattr(base_model, "FIRST_BACKOFF", 0.001)

    def make(*, fallback=None, gate=None, on_call=None, **changes):
        defaults = {"provider": "compatible", "model": "m", "base_url": scripted.url}
        return create_model(
            ModelOptions(**defaults | changes),
            fallback=fallback and ModelOptions(**defaults | {"model": fallback}),
            gate=gate,
            on_call=on_call,
        )

    return make

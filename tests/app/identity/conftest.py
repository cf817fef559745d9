import pytest

from app.settings import load_settings


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(toml, **flags):
        (tmp_path / "askserve.toml").write_text(toml, "utf-8")
        return load_settings(**flags)

    return load

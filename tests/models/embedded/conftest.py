import pytest


@pytest.fixture
def own_cache(monkeypatch, tmp_path):
    """An empty folder for quantised weights."""
    from chains.models.embedded import cache

    monkeypatch.setattr(cache, "user_cache_path", lambda _: tmp_path / "askserve")
    return cache.cache_folder()

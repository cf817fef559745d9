import subprocess
import sys

import pytest

from tests.support.service import environment

pytestmark = pytest.mark.slow

CODE = """import sys
from fastapi.testclient import TestClient
from app.server import app
with TestClient(app) as client:
    client.get("/healthz")
print([name for name in sys.modules if name in ("authlib", "joserfc") or "exporter.otlp" in name])
"""


def test_without_their_settings_no_library_of_oidc_or_traces_is_loaded(scripted, tmp_path):
    options = {"env": environment(scripted), "cwd": tmp_path, "text": True}
    assert subprocess.check_output([sys.executable, "-c", CODE], **options) == "[]\n"

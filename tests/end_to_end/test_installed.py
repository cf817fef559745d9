"""The built wheel, away from the checkout, with the 135M model and the sample shop."""

import subprocess
import sys
import zipfile

import pytest

from tests.support.local_models import SMALL
from tests.support.notices import notice
from tests.support.service import ROOT, Service

QUESTION = "Which products have stock greater than 1000?"


@pytest.fixture(scope="module")
def installed(embedded_engine, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = folder.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    with Service(PYTHONPATH=folder / "site", ASKSERVE_MODEL=f"local:{SMALL}") as service:
        yield service, folder / "site"


def test_the_wheel_holds_every_source_file_and_nothing_else(installed):
    def files(root):
        paths = [*root.glob("app/**/*"), *root.glob("chains/**/*")]
        return {
            path.relative_to(root) for path in paths if path.is_file() and path.suffix != ".pyc"
        }

    service, site = installed
    assert files(site) == files(ROOT)
    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"app", "chains", "askserve"}
    assert service.http.get("/", follow_redirects=True).status_code == 200


def test_the_embedded_model_finds_the_right_rows(installed):
    service, _ = installed
    sql = "SELECT product_name FROM products WHERE stock > 1000"
    expected = [name for [name] in service.invoke("/sql", {"sql": sql})["rows"]]
    result = service.invoke("/sql-agent", {"question": QUESTION, "mode": "rows"}, timeout=600)
    place = [column["name"] for column in result["columns"]].index("product_name")
    assert expected
    assert sorted(row[place] for row in result["rows"]) == sorted(expected)

    model = service.http.get("/readyz").json()["model"]
    assert model["name"] == SMALL and model["warnings"]
    for warning in model["warnings"]:
        assert warning in result["warnings"]
        assert warning in service.log()


def test_a_chinese_question_finds_its_table(installed):
    """This model reads too little Chinese for the filter, and says so."""
    service, _ = installed
    request = {"question": "查询库存大于1000的产品信息", "mode": "rows"}
    result = service.invoke("/sql-agent", request, timeout=600)
    assert "product_name" in [column["name"] for column in result["columns"]]
    assert notice("model.weak_in_chinese").search(result["warnings"][1])

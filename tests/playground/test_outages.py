"""A database that is down says so, keeps no other from working, and comes back by itself."""

import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.support.service import Service


def create(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"CREATE TABLE {path.stem}_table (id INT)")


def test_one_database_is_down(visitor, scripted, tmp_path):
    visitor.expect_console_error("status of 503")
    for name in ("up", "down"):
        create(tmp_path / f"{name}.db")
    toml = "".join(f'databases.{n}.url = "sqlite:///{tmp_path}/{n}.db"\n' for n in ("up", "down"))
    (tmp_path / "down.db").rename(tmp_path / "away")
    with Service(scripted, toml=toml) as service:
        page = visitor.open(service.url)
        tables = page.locator(".tables summary:visible")
        expect(tables).to_have_text(["up_table"])
        expect(page.locator(".banner")).to_be_empty()
        expect(page.get_by_role("note")).to_have_count(0)
        expect(page.locator("option", has_text="unreachable")).to_have_text(["down · unreachable"])

        page.get_by_role("combobox", name="Database").select_option("down")
        expect(page.locator(".sidebar").get_by_role("alert")).to_contain_text("cannot be reached")
        expect(page.get_by_role("note")).to_contain_text("down cannot be reached")
        (tmp_path / "away").rename(tmp_path / "down.db")
        expect(tables).to_have_text(["down_table"])
        expect(page.get_by_role("note")).to_have_count(0)
        expect(page.locator("option", has_text="unreachable")).to_have_count(0)
        page.close()

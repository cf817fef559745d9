import os

import pytest

from chains.assistant import ToolOptions, create_tools
from chains.assistant.tools import files
from chains.errors import ConfigurationError, ToolError


@pytest.fixture
def root(tmp_path):
    root = tmp_path / ".home" / "shared"
    for folder in ("报告", ".git", "../shared-too"):
        (root / folder).mkdir(parents=True)
    (root / "报告/a.txt").write_bytes("\ufeff第一行\r\n第二行\r\n".encode())
    for name in (".env", ".git/config", "../outside.txt", "../shared-too/b.txt"):
        (root / name).write_text("private")
    (root / "inner").symlink_to(root / "报告/a.txt")
    (root / "out").symlink_to(root.parent)
    (root / "env").symlink_to(root / ".env")
    (root / "loop").symlink_to(root / "loop")
    return root


@pytest.mark.parametrize(
    "path", ["报告/a.txt", "./报告//a.txt", "/报告/a.txt", "报告\\a.txt", "inner"]
)
async def test_reading(use, root, path):
    assert await use("read_file", {"path": path}, files_root=root) == "第一行\n第二行\n"


async def test_listing_shows_only_what_is_served(use, root):
    assert await use("list_files", {}, files_root=root) == [
        {"name": "inner", "type": "file", "bytes": 25},
        {"name": "报告", "type": "folder"},
    ]


@pytest.mark.parametrize("tool", ["read_file", "list_files"])
async def test_there_is_no_way_out(use, root, tool):
    paths = ["..", "../outside.txt", "报告/../../outside.txt", "../shared-too/b.txt", "out"]
    paths += ["out/outside.txt", ".env", "env", ".git", ".git/config", "loop", "missing", "a\0"]
    for path in [*paths, str(root.parent / "outside.txt"), "x" * 900]:
        with pytest.raises(ToolError, match="is not in the shared folder"):
            await use(tool, {"path": path}, files_root=root)


async def test_other_encodings_are_asked_for_not_guessed(use, root):
    (root / "gbk.txt").write_bytes("库存不足".encode("gbk"))
    with pytest.raises(ToolError, match="gb18030"):
        await use("read_file", "gbk.txt", files_root=root)
    arguments = {"path": "gbk.txt", "encoding": "gb18030"}
    assert await use("read_file", arguments, files_root=root) == "库存不足"


async def test_what_is_not_a_text_file(use, root):
    os.mkfifo(root / "pipe")
    (root / "data.bin").write_bytes(b"a\0b")
    for path, cause in {
        "pipe": "not a file",
        "报告": "list_files",
        "data.bin": "not utf-8",
    }.items():
        with pytest.raises(ToolError, match=cause):
            await use("read_file", path, files_root=root)


async def test_long_files_and_folders_are_cut(use, root, monkeypatch):
    (root / "long").write_text("字" * files.MAX_CHARACTERS + "end", "utf-8")
    assert (await use("read_file", "long", files_root=root)).endswith("characters are shown.]")
    rest = {"path": "long", "start": files.MAX_CHARACTERS}
    assert await use("read_file", rest, files_root=root) == "end"
    monkeypatch.setattr(files, "MAX_ENTRIES", 1)
    first, note = await use("list_files", {}, files_root=root)
    assert (first["name"], note["type"]) == ("inner", "note")


def test_a_missing_root_stops_start_up(tmp_path):
    with pytest.raises(ConfigurationError, match="not a folder"):
        create_tools(ToolOptions(files_root=tmp_path / "missing"))

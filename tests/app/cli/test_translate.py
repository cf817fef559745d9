import pytest

from tests.support.service import run_cli

FILES = {
    "a.TXT": ("one {x}\n\ntwo\n", "ONE {x}\n\nTWO\n"),
    "a.md": ("---\ntitle: one\n---\n# two `x`\n", "---\ntitle: ONE\n---\n# TWO `x`\n"),
    "a.html": ("<p id=x>one</p>\n<pre>x</pre>\n", "<p id=x>ONE</p>\n<pre>x</pre>\n"),
    "a.srt": ("1\n00:00:01,000 --> 00:00:02,000\none\n", "1\n00:00:01,000 --> 00:00:02,000\nONE\n"),
    "a.json": ('{\n"key": "one"\n}\n', '{\n"key": "ONE"\n}\n'),
}


@pytest.fixture
def shouting(scripted):
    scripted.script = lambda body: body["messages"][-1]["content"].upper()
    return scripted


def test_text_with_a_glossary(shouting, tmp_path):
    (tmp_path / "terms.json").write_text('{"hello": "HELLO"}', "utf-8-sig")
    arguments = ("translate", "--to", "法语", "--glossary", "terms.json", "hello")
    assert run_cli(*arguments, model=shouting, cwd=tmp_path).stdout == "HELLO\n"
    assert '"hello": "HELLO"' in shouting.requests[0]["messages"][0]["content"]


def test_progress_is_shown_on_a_terminal_and_stays_out_of_the_output(shouting):
    terminal = {"TTY_COMPATIBLE": 1, "TERM": "xterm"}
    done = run_cli("translate", "--to", "fr", model=shouting, input="one\n\ntwo\n", **terminal)
    assert done.stdout == "ONE\n\nTWO\n"
    assert "Translating" in done.stderr and "2/2" in done.stderr


def test_standard_input(shouting):
    done = run_cli("translate", "--to", "fr", model=shouting, input=b"one\r\ntwo", text=False)
    assert (done.stdout, done.stderr) == (b"ONE\r\nTWO", b"")


@pytest.mark.parametrize("name", FILES)
def test_a_file_as_windows_saves_it(name, shouting, tmp_path):
    source, expected = (f"\n{text}".rstrip().replace("\n", "\r\n") for text in FILES[name])
    (tmp_path / name).write_bytes(source.encode("utf-8-sig"))
    done = run_cli("translate", "--to", "fr", "-f", name, "-o", "out", model=shouting, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out").read_bytes() == expected.encode()


def test_a_failure_leaves_the_output_as_it_was(scripted, tmp_path):
    scripted.say("")
    (tmp_path / "out").write_text("old")
    done = run_cli("translate", "--to", "fr", "-o", "out", "hello", model=scripted, cwd=tmp_path)
    assert done.returncode == 1 and '"hello"' in done.stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "old")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-f", "missing.md"], "missing.md cannot be read"),
        (["-f", "a.docx"], ".docx file is not known"),
        (["-f", "gbk.txt"], "not UTF-8"),
        (["hello", "-o", "missing/out"], "cannot be written"),
    ],
)
def test_bad_arguments_are_one_line_and_cost_no_call(arguments, message, scripted, tmp_path):
    (tmp_path / "gbk.txt").write_bytes("今天".encode("gbk"))
    done = run_cli("translate", "--to", "fr", *arguments, model=scripted, cwd=tmp_path)
    assert done.returncode == 1 and not scripted.requests
    assert message in done.stderr and done.stderr.count("\n") == 1

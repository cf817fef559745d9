import docx
import pytest

from tests.support.notices import notice
from tests.support.scripted_model import Fail
from tests.support.service import run_cli

FILES = {
    "a.TXT": ("one {x}\n\ntwo\n", "ONE {x}\n\nTWO\n"),
    "a.md": ("---\ntitle: one\n---\n# two `x`\n", "---\ntitle: ONE\n---\n# TWO `x`\n"),
    "a.html": ("<p id=x>one</p>\n<pre>x</pre>\n", "<p id=x>ONE</p>\n<pre>x</pre>\n"),
    "a.srt": ("1\n00:00:01,000 --> 00:00:02,000\none\n", "1\n00:00:01,000 --> 00:00:02,000\nONE\n"),
    "a.json": ('{\n"key": "one"\n}\n', '{\n"key": "ONE"\n}\n'),
}


@pytest.fixture
def shouting(scripted, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("ASKSERVE_STORE_URL", f"sqlite:///{tmp_path_factory.mktemp('s')}/s.sqlite")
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


@pytest.mark.slow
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
        (["-f", "missing.md"], notice("translation.unreadable", name="missing.md")),
        (["-f", "a.exe"], notice("documents.unknown_suffix", suffix=".exe")),
        (["hello", "--glossary", "legal"], notice("translation.no_glossary", name="legal")),
        (["hello", "-o", "missing/out"], notice("translation.unwritable")),
    ],
)
def test_bad_arguments_are_one_line_and_cost_no_call(arguments, message, scripted, tmp_path):
    (tmp_path / "a.exe").write_bytes(b"MZ")
    done = run_cli("translate", "--to", "fr", *arguments, model=scripted, cwd=tmp_path)
    assert done.returncode == 1 and not scripted.requests
    assert message.search(done.stderr) and done.stderr.count("\n") == 1


def test_a_failed_passage_is_listed_and_is_all_that_the_next_run_pays_for(shouting, tmp_path):
    def run(*options, **variables):
        shouting.requests.clear()
        arguments = ("translate", "--to", "fr", "-f", "a.docx", *options)
        return run_cli(*arguments, model=shouting, cwd=tmp_path, **variables)

    def saved(name):
        return [each.text for each in docx.Document(tmp_path / name).paragraphs]

    document = docx.Document()
    for text in ("one", "stubborn", "three"):
        document.add_paragraph(text)
    document.save(tmp_path / "a.docx")
    shout = shouting.script
    shouting.script = lambda body: shout(body).replace("STUBBORN", "")
    done = run(LANGUAGE="zh_CN")
    assert done.returncode == 1 and "“stubborn”：模型的回复" in done.stderr
    assert saved("a.fr.docx") == ["ONE", "stubborn", "THREE"]
    shouting.script = shout
    assert (run().returncode, len(shouting.requests)) == (0, 1)
    assert saved("a.fr (2).docx") == ["ONE", "STUBBORN", "THREE"]
    shouting.say(Fail(401))
    assert run("--no-memory", "-o", "new.docx").returncode == 1
    assert not (tmp_path / "new.docx").exists()
    cleared = run_cli("memory", "clear", model=shouting)
    assert notice("translation.forgotten", count=3).search(cleared.stderr)


def test_a_folder_with_a_saved_glossary(shouting, tmp_path):
    files = {
        "site/guide.md": "# the invoice\n",
        "site/locales/en.json": '{"a": "two"}',
        "site/locales/fr.json": '{"a": "deux"}',
        "site/broken.json": "{",
        "site/logo.png": "",
        "site/.git/notes.txt": "private",
        "terms.csv": "英文,译文,备注\r\ninvoice,INVOICE,a note\r\nbank,,\r\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")

    def run(*arguments):
        return run_cli(*arguments, model=shouting, cwd=tmp_path)

    assert (
        "Row 3 of terms.csv" in run("glossary", "save", "财务", "terms.csv", "--to", "法语").stderr
    )
    assert run("glossary", "list").stdout == "财务\t法语\t1\n"
    done = run("translate", "--to", "fr", "-f", "site", "--glossary", "财务")
    assert done.returncode == 1 and "broken.json: " in done.stderr and "2 of 3" in done.stderr
    output = tmp_path / "site.fr"
    assert {str(each.relative_to(output)): each.read_text() for each in output.rglob("*.*")} == {
        "guide.md": "# THE INVOICE\n",
        "locales/fr.json": '{"a": "TWO"}',
    }
    assert '"invoice": "INVOICE"' in shouting.requests[0]["messages"][0]["content"]

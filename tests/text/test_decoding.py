import pytest

from chains.errors import InputError
from chains.text.decoding import decode
from tests.support.refusals import refused

SIMPLIFIED = "1\r\n今天天气真冷，所以我们不出门。\r\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "gbk")),
        ("Only ASCII in here.", "utf-16-le"),
        ("請問車站在哪裡？今天天氣很冷，所以我們不出門。", "big5"),
        ("東京大学で勉強しています。明日また来ます。", "shift_jis"),
        ("Café crème, déjà vu à Noël.", "cp1252"),
        ("", "utf-8"),
        ("姓名,金额\n张三,1\n", "gbk"),
        ("請問車站在哪裡？約翰‧史密斯說今天天氣很冷～", "cp950"),
        ("Café", "utf-8"),
        ("a\x1b[0m\x01 é", "utf-8"),
        ('<meta charset="iso-8859-2"><p>Zażółć gęślą jaźń', "iso-8859-2"),
        # A declaration is often left over from before the file was saved again.
        ('<meta charset="gb2312"><p>今天天气真冷', "utf-8"),
        ('<meta charset="iso-8859-1"><p>Café crème', "utf-8"),
    ],
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_the_first_chinese_may_come_late(encoding):
    text = "a,1\n" * 100_000 + SIMPLIFIED
    assert decode(text.encode(encoding), "a.csv")[-len(SIMPLIFIED) :] == SIMPLIFIED


def test_what_is_not_text_is_refused():
    with refused(InputError, "input.not_text", name="a.txt"):
        decode(bytes(range(256)) * 8 + b"\x81", "a.txt")

import pytest

from chains.errors import InputError
from chains.text.decoding import decode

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
    ],
)
def test_text_is_read_as_it_was_saved(text, encoding):
    assert decode(text.encode(encoding), "a.txt") == text


def test_what_is_not_text_is_refused():
    with pytest.raises(InputError, match=r"a\.txt is not text.*Save it as UTF-8"):
        decode(bytes(range(256)) * 8 + b"\x81", "a.txt")

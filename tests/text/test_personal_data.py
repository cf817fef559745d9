import pytest

from chains.text.personal_data import Masker, personal_kind


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *(("PHONE", each) for each in ("13812345678", "138 1234 5678", "+86 138-1234-5678")),
        *(("PHONE", each) for each in ("010-65551234", "(0755) 8888 1234", "+44 20 7946 0958")),
        *(("PHONE", each) for each in ("+33 1 23 45 67 89", "+46 8 12 34 56 78")),
        *(("PHONE", each) for each in ("(415) 555-0132", "415-555-0132", "+55 (12) 3923-5555")),
        ("ID", "11010519491231002X"),
        ("ID", "078-05-1120"),
        *(
            ("CARD", each)
            for each in ("4111111111111111", "4111 1111 1111 1111", "378282246310005")
        ),
        ("EMAIL", "ann.lee+shop@mail.example.com"),
    ],
)
@pytest.mark.parametrize("frame", ["{}", "请联系{}。", "call {}.", '["a",{}]', "tel:{},x"])
def test_personal_data_is_known_by_its_shape(kind, value, frame):
    masker, text = Masker(), frame.format(value)
    assert masker.mask(text) == frame.format(f"<{kind}_1>")
    assert masker.restore(masker.mask(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "2025-01-05 10:30:00",
        "1735689600000 1735689600",
        "201809150101000001",
        "13812345678.25 or 0.13812345678",
        "4111111111111112",
        "SKU13812345678",
        "192.168.100.1000 @ 100",
        "550e8400-e29b-41d4-a716-446655440000",
    ],
)
def test_other_numbers_are_left(text):
    assert Masker().mask(text) == text


def test_full_width_input_is_the_same_value():
    masker = Masker()
    assert masker.mask("１３８１２３４５６７８，13812345678") == "<PHONE_1>，<PHONE_1>"
    assert masker.restore({"sql": ["'<PHONE_1>' <ID_9>"]}) == {"sql": ["'13812345678' <ID_9>"]}


@pytest.mark.parametrize(
    "name", ["phonenumber", "receiverPhone", "联系电话", "E_MAIL", "id_card_no", "sfzh"]
)
def test_a_column_is_known_by_its_name(name):
    assert personal_kind(name)


def test_such_a_columns_cells_are_masked_whatever_their_shape():
    masker = Masker()
    cells = [masker.mask_cell(cell, "PHONE") for cell in ("555 01 99", 5550199, 1, "none", None)]
    assert cells == ["<PHONE_1>", "<PHONE_2>", 1, "none", None]
    assert masker.mask("It is 555 01 99.") == "It is <PHONE_1>."
    assert not any(map(personal_kind, ["hotel", "automobile_id", "discard_no", "valid_number"]))
    assert not any(map(personal_kind, ["phone_model", "email_count", "手机销量", "mobile_html"]))
    assert masker.mask_cell("555 01 99 00", "PHONE") == masker.mask("555 01 99 00")


async def test_a_stream_is_restored_wherever_it_is_cut():
    masker = Masker()
    text = masker.mask("1 <2, 13812345678 <b> <PHONE")

    async def pieces(size):
        for start in range(0, len(text), size):
            yield text[start : start + size]

    for size in range(1, 12):
        restored = [piece async for piece in masker.restored(pieces(size))]
        assert "".join(restored) == "1 <2, 13812345678 <b> <PHONE"


def test_values_are_found_on_any_line_of_a_long_text():
    text = (
        "ann@example.com\r\nno value\n\n库存 1000\n电话 ＋３３ １ ２３ ４５ ６７ ８９，13800138000"
    )
    assert Masker().mask(text) == "<EMAIL_1>\r\nno value\n\n库存 1000\n电话 <PHONE_2>，<PHONE_3>"

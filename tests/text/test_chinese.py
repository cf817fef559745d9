import pytest

from chains.text import chinese, pinyin
from chains.text.business_words import BUSINESS_WORDS, FUNCTION_WORDS


def test_a_sentence_is_split_into_words():
    assert chinese.split("每个部门的员工和工资") == ("每个", "部门", "的", "员工", "和", "工资")


def test_only_traditional_characters_change():
    assert chinese.simplified("訂單ID 發貨後, 著名 ＡＢ") == "订单ID 发货后, 著名 ＡＢ"


def test_translations_leave_out_the_dictionary_s_remarks():
    assert chinese.in_english("狗") == {"dog": 1}
    assert chinese.in_english("的") == {}
    amount = chinese.in_english("金额")
    assert amount["amount"] > amount["value"]


def test_a_word_has_each_of_its_readings():
    assert chinese.readings("银行") == (("yin", "hang"),)
    assert chinese.readings("利率") == (("li", "lv"),)
    assert {("hang",), ("xing",)} <= set(chinese.readings("行"))


def test_every_business_word_can_be_found_and_spelled():
    for word, english in BUSINESS_WORDS.items():
        assert english and word not in FUNCTION_WORDS
        assert chinese.split(chinese.simplified(word)) == (word,)
        assert any(all(map(pinyin.is_syllable, way)) for way in chinese.readings(word)), word


@pytest.mark.parametrize(
    ("letters", "pairs"),
    [("dingdanhao", {"dingdan", "danhao"}), ("jine", {"jine"}), ("order", set()), ("", set())],
)
def test_pinyin_is_read_in_pairs_of_syllables(letters, pairs):
    found = set(pinyin.syllable_pairs(letters))
    assert pairs <= found and bool(found) == bool(pairs)

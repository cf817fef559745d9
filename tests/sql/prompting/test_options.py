import pytest

from chains.sql.prompting.options import options_in

MARKERS = [
    ("- ", "- "),
    ("* ", "* "),
    ("1. ", "2. "),
    ("1.", "2."),
    ("A) ", "B) "),
    ("a. ", "b. "),
    ("①", "②"),
    ("1、", "2、"),
    ("（1）", "（2）"),
    ("  • ", "  • "),
    ("**A.** ", "**B.** "),
    ("Option 1: ", "Option 2: "),
]


@pytest.mark.parametrize(("first", "second"), MARKERS)
def test_any_list_below_a_question(first, second):
    assert options_in(f"Which year?\n\n{first}This year\n{second}**Last** year.") == [
        "This year",
        "Last year",
    ]
    assert options_in(f"请问您指的是：\r\n{first}销售额；\r\n{second}销量。") == ["销售额", "销量"]


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        ("Best can mean two things:\n- Revenue\n- Units\nWhich do you mean?", "Revenue|Units"),
        ("Which period? For example:\n- 2024\n- 2025\n- Something else", "2024|2025"),
        ("Do you mean:\n1. gross, or\n2. net?", "gross|net"),
        ("Please choose one:\n- Gross\n  - before refunds\n- Net\n  After them.", "Gross|Net"),
        ("Which?\n- How many sold?\n- How many left?", "How many sold?|How many left?"),
        ("Which one? (a) revenue, (b) units or (c) profit?", "revenue|units|profit"),
        ("您想看哪一种？①销售额；②销量", "销售额|销量"),
        ("请选择：1、今年 2、去年", "今年|去年"),
        ("Unclear. Do you mean this year or the tax year?", "this year|the tax year"),
        ("Which region: East, West, or North?", "East|West|North"),
        ("Should I rank by revenue or by units?", "by revenue|by units"),
        ("“业绩”指销售额还是利润？", "销售额|利润"),
        ("您想了解：\n- 订单数\n- 销售额", "订单数|销售额"),
        ("Could you say what recent means?\n- 7 days?\n- 30 days?", "7 days?|30 days?"),
        ("按销售额还是按销量？", "按销售额|按销量"),
        ("您指的是自然年还是财年？", "自然年|财年"),
        ("“最好”不太明确。请问是按销售额，还是按销量？", "按销售额|按销量"),
        ("Which?\n- ![a](http://a.example/b)\n- b", "! [a] (http[:]//a[.]example/b)|b"),
    ],
)
def test_other_forms(reply, options):
    assert options_in(reply) == options.split("|")


@pytest.mark.parametrize(
    "reply",
    [
        "Which year?",
        "I cannot delete data. I can:\n- count orders\n- list them\nIs there anything else?",
        "The data has no costs. It has these tables, which hold sales:\n- orders\n- items",
        "The regions in which sales grew:\n- East\n- West",
        "无法删除数据。还有什么可以帮您？\n- 查询订单\n- 统计销量",
        "Why not? Two reasons:\n1. No costs\n2. No dates",
        "无法回答，原因如下：\n1、没有成本\n2、没有日期\n还有其他问题吗？",
        "Could you clarify:\n1. Which year?\n2. Which region?",
        "请确认以下信息：\n1. 时间范围\n2. 地区",
        "请确认：\n1. 是否包含退款？\n2. 是否含税？",
        "Which year?\n- 2024\n- 2025\nWhich region?\n- East\n- West",
        "Do you mean orders of 100 or more?",
        "Do you want refunds counted or not?",
        "Do you mean gross or net, since both exist?",
        "Is there a table of costs or prices?",
        "Do you mean A or B? And which year?",
        "数据里还是没有成本，要换个问题吗？",
        "Which?\n" + "- a\n" * 5_000,
    ],
)
def test_no_choices(reply):
    assert options_in(reply) == []

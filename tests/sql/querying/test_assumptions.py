import json

import pytest

from chains.sql.prompting.assumptions import MAX_ASSUMPTIONS, assumptions_in
from chains.sql.prompting.extraction import prose_beside
from tests.support.scripted_model import Say, run_sql

ASK = {"question": "How many products are dear?", "mode": "rows"}
SQL = "SELECT COUNT(*) FROM products WHERE price > 10"
CUT = "SELECT SUM(price > 10) / COUNT(*) FROM products"
DEAR = "I take dear as above the usual price."


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("Sure! {D} Here is the query:\n```sql\n{Q}\n```\nThis query counts them.", "{D}"),
        ("{Q};\n\nNote: Prices are before tax. Let me know if not.", "Prices are before tax."),
        ("Assuming U.S. prices, here's the SQL: {Q}", "Assuming U.S. prices"),
        (
            "One moment. I can't find a cost, so I use prices.",
            "I can't find a cost, so I use prices.",
        ),
        ("Please note that the query excludes tax.", "the query excludes tax."),
        ("```sql\n{Q}\n```\nWest is the top region. 华东表现最好。\n1. 按地区分组", ""),
        ("Perfect! The question asks for a count. 我将以标价作为价格。", "我将以标价作为价格。"),
        ("Assumption: The user means list prices. Thanks!", "The user means list prices."),
        ("Run `{Q}` to see them.", ""),
        (
            "**Assumptions:**\n1. First, list prices. No tax.\n2. All stock",
            "First, list prices. No tax.|All stock",
        ),
        ("Assumption: none\nNo assumptions were needed.\n假设：无", ""),
        ("好的，我来查询一下。按均价计算。查询如下：\n{Q}\n如需调整请告诉我。", "按均价计算。"),
        ("The user wants a count. Hmm, maybe only new ones? Let me check.", ""),
        ("I assume cost.\n```sql\nSELECT 1\n```\nSorry. {D}\n```sql\n{Q}\n```", "{D}"),
        ("```sql\n{Q}\n```\n### Result\n| n |\n|---|\n| 7 |\n```\n7\n```", ""),
        (
            '{D}\n<tool_call>{{"name": "sql_execute", "arguments": {{"sql": "{Q}"}}}}</tool_call>',
            "{D}",
        ),
        ("I'll use the list price. I'll run it now.", "I'll use the list price."),
        ("Prices are as at ![x](//a.example/b).", "Prices are as at ! [x] (//a.example/b)."),
    ],
)
def test_what_is_kept(reply, kept):
    found = assumptions_in(prose_beside(reply.format(D=DEAR, Q=SQL)))
    assert "|".join(found) == kept.format(D=DEAR)


def test_all_that_a_call_lists_is_kept():
    listed = ["用户想要的是自然年", "If you mean net sales, tax is out.", "# of orders counts ids"]
    assert assumptions_in("", listed) == assumptions_in("", json.dumps(listed)) == listed


def test_they_are_bounded_and_choices_come_first():
    found = assumptions_in("".join(f"Shelf {n} is full.\n" for n in range(50)) + DEAR)
    assert found == [DEAR]
    found = assumptions_in("", [f"{n} {'long ' * 100}" for n in range(9)])
    assert (len(found), max(map(len, found))) == (MAX_ASSUMPTIONS, 300)


@pytest.mark.parametrize(
    ("replies", "kept"),
    [
        ([run_sql(SQL, text=DEAR, reasoning="I assume nothing.")], [DEAR]),
        ([Say(calls=[("sql_execute", {"sql": SQL, "assumptions": [DEAR, 7]})], text=DEAR)], [DEAR]),
        ([f"Assumption: {DEAR}\n```sql\n{SQL}\n```"], [DEAR]),
        ([run_sql(f"-- Count them\n{SQL} AND product_name <> '-- only' /* {DEAR} */")], [DEAR]),
        ([Say(DEAR, [("find_tables", {"query": "price"})]), run_sql(SQL)], []),
        ([run_sql(SQL.replace("price", "cost"), text=DEAR), run_sql(SQL, text="Sorry.")], [DEAR]),
        ([run_sql(SQL.replace("price", "cost"), text="I take dear as cost."), run_sql(SQL)], []),
        ([run_sql(f"{SQL}0 AND nil", text=DEAR), run_sql(SQL)], []),
        ([run_sql(CUT, text=DEAR), run_sql(CUT, text="It is whole.")], [DEAR, "It is whole."]),
        ([run_sql(CUT, text=DEAR), run_sql("SELECT nil", text="I assume nil.")], [DEAR]),
        ([run_sql(CUT, text="I assume whole numbers."), run_sql(SQL, text=DEAR)], [DEAR]),
    ],
)
async def test_only_those_of_the_query_that_stands(agent, scripted, replies, kept):
    scripted.say(*replies)
    result = await agent.ainvoke(ASK)
    assert result["assumptions"] == result["queries"][0].get("assumptions", []) == kept
    assert result["options"] == []


async def test_personal_data_is_put_back_and_masked_again(agent, scripted, prompt):
    scripted.say(run_sql(SQL, text="I take <EMAIL_1> as the buyer."), "Which?\n- <EMAIL_1>\n- All")
    question = "What did ann@example.com buy?"
    [assumed] = (await agent.ainvoke(ASK | {"question": question}))["assumptions"]
    assert assumed == "I take ann@example.com as the buyer."
    reply = f"Two.\n\nAssumption: {assumed}\n\n```sql\n{SQL}\n```"
    history = [{"role": "user", "content": question}, {"role": "assistant", "content": reply}]
    result = await agent.ainvoke(ASK | {"history": history})
    assert "Assumption: I take <EMAIL_1>" in prompt(1) and "ann@" not in prompt(1)
    assert result["options"] == ["ann@example.com", "All"]


@pytest.mark.parametrize("share_values", [True, False])
async def test_an_option_is_a_follow_up(make_agent, shop, scripted, prompt, share_values):
    agent = make_agent(shop, share_values=share_values, tool_calling=share_values)
    question, asked_back = "北京最好的客户", "请选择：\n1、按金额\n2、按订单数"
    scripted.say(asked_back, SQL)
    first = await agent.ainvoke(ASK | {"question": question})
    assert first["options"] == ["按金额", "按订单数"]
    earlier = f"Kettle leads.\n\nAssumption: {DEAR}\n\n```sql\n{SQL}\n```"
    texts = ["Dearest?", earlier, question, first["answer"]]
    history = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    await agent.ainvoke(ASK | {"question": first["options"][1], "history": history})
    assert asked_back in prompt(1) and DEAR in prompt(1)
    assert ("Kettle" in prompt(1)) == ("city = '北京市'" in prompt(1)) == share_values

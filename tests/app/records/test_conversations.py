import pytest

from chains.database import Database
from tests.app.records.team import TOTAL, Team, change
from tests.support.scripted_model import Say, run_sql
from tests.support.service import run_cli

BUYERS = "SELECT buyer FROM orders"


def test_a_turn_is_saved_and_is_the_next_ones_history(team):
    first = team.ask("boss", "总金额是多少？", answer="一共 987664。", conversation="周报 1")
    team.ask("boss", "And the buyers?", BUYERS, conversation="周报 1")
    roles = [(m["role"], m["content"]) for m in team.scripted.requests[0]["messages"][1:3]]
    assert roles == [
        ("user", "总金额是多少？"),
        ("assistant", f"一共 987664。\n\n```sql\n{TOTAL}\n```"),
    ]

    saved = team.call("boss", "GET", "/conversations/周报 1")
    assert (saved["title"], saved["kind"]) == ("总金额是多少？", "sql-agent")
    assert [turn["question"] for turn in saved["turns"]] == ["总金额是多少？", "And the buyers?"]
    assert saved["turns"][0]["id"] == first.pop("turn")
    assert first.items() <= saved["turns"][0].items()


def test_a_follow_up_is_told_what_was_assumed(team):
    team.scripted.say(run_sql(TOTAL, text="I take the total as gross."), "There.")
    team.call(
        "boss", "POST", "/sql-agent/invoke", {"input": {"question": "Total?", "conversation": "g"}}
    )
    team.ask("boss", "And the buyers?", BUYERS, conversation="g")
    told = team.scripted.requests[0]["messages"][2]["content"]
    assert told == f"There.\n\nAssumption: I take the total as gross.\n\n```sql\n{TOTAL}\n```"


def test_a_request_without_one_saves_nothing(team):
    before = team.call("east", "GET", "/conversations")
    assert "turn" not in team.ask("east", "Total?")
    assert team.call("east", "GET", "/conversations") == before


def test_a_stream_ends_with_its_turn(team):
    team.scripted.say(run_sql(TOTAL), "There.")
    asked = {"question": "Total?", "conversation": "streamed"}
    events = list(team.events("/sql-agent/stream", asked, headers={"Authorization": "Bearer boss"}))
    [turn] = team.call("boss", "GET", "/conversations/streamed")["turns"]
    assert events[-2:] == [("data", {"turn": turn["id"]}), ("end", None)]


def test_anyone_elses_is_not_found(team):
    turn = team.ask("east", "Total?", conversation="mine")["turn"]
    for method, path, body in (
        ("GET", "/conversations/mine", None),
        ("PATCH", "/conversations/mine", {"title": "x"}),
        ("DELETE", "/conversations/mine", None),
        ("PATCH", f"/turns/{turn}", {"chart": {}}),
        ("POST", f"/turns/{turn}/feedback", {"correct": True}),
        ("POST", f"/turns/{turn}/run", {"sql": TOTAL}),
        ("POST", f"/turns/{turn}/share", None),
        ("POST", f"/turns/{turn}/pin", None),
    ):
        team.call("boss", method, path, body, status=404)
    team.ask("boss", "Another?", conversation="mine")
    assert "Total?" not in team.sent()
    assert len(team.call("east", "GET", "/conversations/mine")["turns"]) == 1
    team.call("words", "GET", "/conversations", status=403)


def test_lists_are_paged_searched_and_renamed(team):
    for number in range(5):
        team.ask("kim", f"Question {number}", conversation=f"c{number}", mode="rows")
    team.ask("kim", "Café sales", conversation="c1", mode="rows")
    team.call("kim", "PATCH", "/conversations/c3", {"title": " 季度 Report "})

    def listed(query):
        page = team.call("kim", "GET", f"/conversations?{query}")
        return [each["id"] for each in page["conversations"]], page["next"]

    first, after = listed("limit=3")
    assert (first, listed(f"limit=3&cursor={after}")) == (["c1", "c4", "c3"], (["c2", "c0"], ""))
    assert [listed(f"search={words}")[0] for words in ("ＣＡＦＥ", "report 季度", "%25")] == [
        ["c1"],
        ["c3"],
        [],
    ]
    latest = team.call("kim", "GET", "/conversations/c1?limit=1")
    earlier = team.call("kim", "GET", f"/conversations/c1?limit=1&cursor={latest['next']}")
    assert [page["turns"][0]["question"] for page in (latest, earlier)] == [
        "Café sales",
        "Question 1",
    ]
    assert earlier["next"] == ""


def test_edited_sql_and_the_chart_are_kept(team):
    turn = team.ask("east", "Total?", conversation="edited")["turn"]
    assert team.call("east", "POST", f"/turns/{turn}/run", {"sql": BUYERS})["rows"] == [
        ["Lotus Tea"]
    ]
    team.call("east", "PATCH", f"/turns/{turn}", {"chart": {"kind": "pie"}})
    [saved] = team.call("east", "GET", "/conversations/edited")["turns"]
    assert (saved["sql"], saved["edit"]["sql"], saved["chart"]) == (TOTAL, BUYERS, {"kind": "pie"})
    team.call("east", "DELETE", f"/turns/{turn}/run")
    assert "edit" not in team.call("east", "GET", "/conversations/edited")["turns"][0]


def test_deleting_leaves_no_trace_but_the_audit(team, folder):
    turn = team.ask("boss", "Total?", answer="Gone soon.", conversation="unmistakable-id")["turn"]
    token = team.call("boss", "POST", f"/turns/{turn}/share")["token"]
    team.call(
        "boss", "POST", f"/turns/{turn}/feedback", {"correct": False, "comment": "unmistakable"}
    )
    team.call("boss", "DELETE", "/conversations/unmistakable-id")
    for path in ("/conversations/unmistakable-id", f"/shared/{token}"):
        team.call("boss", "GET", path, status=404)
    kept = b"".join(file.read_bytes() for file in folder.glob("store.sqlite*"))
    assert b"unmistakable-id" not in kept and b"Gone soon" not in kept


@pytest.mark.parametrize("name", ["a/b", "x" * 201, "a\0", ".."])
def test_an_id_that_could_have_no_address_is_refused(team, name):
    body = {"input": {"question": "Total?", "conversation": name}}
    assert (
        "conversation" in team.call("boss", "POST", "/sql-agent/invoke", body, status=422)["detail"]
    )


@pytest.mark.slow
def test_rows_are_withheld_from_someone_who_has_lost_the_right(scripted, tmp_path):
    with Team(scripted, tmp_path, east="west") as team:
        team.ask("east", "Buyers?", BUYERS, "Zebra Mining.", conversation="data")
        team.ask("kim", "Buyers?", BUYERS, "Zebra Mining.", conversation="data")
        arguments = {"sql": "SELECT MAX(amount) FROM orders", "assumptions": ["Zebra counts."]}
        scripted.say(Say(calls=[("sql_execute", arguments)]), "987654.", "Do you mean Zebra or Ox?")
        for question in ("Most?", "Whose?"):
            asked = {"input": {"question": question, "conversation": "data"}}
            team.call("east", "POST", "/sql-agent/invoke", asked)
        scripted.reset()
        scripted.say(
            Say(calls=[("ask_database", {"question": "Buyers?"})]),
            run_sql(BUYERS),
            "Zebra.",
            "Zebra.",
            "Zebra, I said.",
        )
        for question in ("Who buys?", "Again?"):
            team.call(
                "east",
                "POST",
                "/assistant/invoke",
                {"input": {"question": question, "conversation": "chat"}},
            )
        asking = Say(calls=[("ask_database", {"question": "Buyers?"})]), run_sql(BUYERS), "Zebra."
        team.chat("asker", "Who buys?", *asking, "Zebra.")
        saved = [("east", "data"), ("east", "chat"), ("kim", "data"), ("asker", "chat")]
        assert all(
            "Zebra" in str(team.call(key, "GET", f"/conversations/{name}")) for key, name in saved
        )
    change(tmp_path, "DELETE FROM territories")
    with Team(scripted, tmp_path, asker=["/assistant"]) as team:
        for key, name in saved:
            turns = team.call(key, "GET", f"/conversations/{name}")["turns"]
            assert "Zebra" not in str(turns) and "987654" not in str(turns)
            assert all(turn["withheld"] and turn["question"] for turn in turns)
        for key in ("east", "kim"):
            team.ask(key, "Repeat that", conversation="data")
            assert "Zebra" not in team.sent()
        team.chat("asker", "Repeat that", "No.")
        assert "Zebra" not in team.sent()


def test_where_rights_depend_on_data_no_cell_is_recalled_and_other_turns_stay(team):
    asking = Say(calls=[("ask_database", {"question": "Buyers?"})]), run_sql(BUYERS), "Zebra."
    team.chat("kim", "Who buys?", *asking, f"```sql\n{BUYERS}\n```\nIt is Zebra.")
    team.chat("kim", "Say hello", "Hello.")
    assert "Zebra" not in team.sent()
    team.ask("kim", "Write it", "SELECT 4711", conversation="unrun", mode="sql")
    for name in ("chat", "unrun"):
        turns = team.call("kim", "GET", f"/conversations/{name}")["turns"]
        assert not any(turn["withheld"] for turn in turns)
        team.call("kim", "DELETE", f"/conversations/{name}")


def test_a_change_of_schemas_is_a_change_of_rights():
    def view(*schemas):
        return Database("mysql://nobody@127.0.0.1/shop", schemas=schemas).view()

    assert view("hr", "crm").shows_all_that(view("crm", "hr").rights_digest)
    assert not view().shows_all_that(view("hr").rights_digest)
    assert not view("crm").shows_all_that(view().rights_digest)


def test_each_item_of_a_batch_is_a_turn(team):
    team.scripted.reset()
    team.scripted.say(run_sql(TOTAL))
    inputs = [{"question": f"Q{n}", "conversation": "batch", "mode": "rows"} for n in range(6)]
    outputs = team.call("boss", "POST", "/sql-agent/batch", {"inputs": inputs})["output"]
    turns = team.call("boss", "GET", "/conversations/batch")["turns"]
    assert {each["turn"] for each in outputs} == {turn["id"] for turn in turns}


def test_chat_goes_on_with_a_conversation(scripted, tmp_path):
    store = f"sqlite:///{tmp_path}/store.sqlite"
    scripted.say("Hello, Ann.", "You are Ann.")
    for line in ("I am Ann.", "Who am I?"):
        run_cli(
            "chat", "--conversation", "me", model=scripted, input=line, ASKSERVE_STORE_URL=store
        )
    assert [m["content"] for m in scripted.requests[1]["messages"][1:]] == [
        "I am Ann.",
        "Hello, Ann.",
        "Who am I?",
    ]


def test_typed_sql_is_a_turn_for_whoever_may_run_it(team):
    path = "/conversations/typed/turns"
    ran = team.call("east", "POST", path, {"sql": BUYERS})
    [turn] = team.call("east", "GET", "/conversations/typed")["turns"]
    assert (turn["id"], turn["question"], turn["rows"]) == (ran["turn"], BUYERS, [["Lotus Tea"]])
    team.call("asker", "POST", path, {"sql": BUYERS}, status=403)
    team.call("east", "POST", path, {"sql": "DELETE FROM orders"}, status=422)
    team.chat("east", "Hi", "Hello.")
    team.call("east", "POST", "/conversations/chat/turns", {"sql": BUYERS}, status=422)


def test_progress_is_sent_only_on_request_and_is_not_saved(team):
    assert "progress" not in team.ask("boss", "Total?")
    output = team.ask("boss", "Total?", conversation="watched", progress=True)
    assert output["progress"] == ["writing", "running"]
    assert "progress" not in team.call("boss", "GET", "/conversations/watched")["turns"][0]


def test_a_fallback_history_is_unused_while_the_store_works(team):
    fallback = [{"role": "user", "content": "Stale"}, {"role": "assistant", "content": "Stale"}]
    team.ask("boss", "Total?", conversation="fresh", fallback_history=fallback)
    assert "Stale" not in team.sent()

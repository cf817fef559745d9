"""The usual set-up: MYSQL_* variables, a loaded sample, and a hosted model."""

from sqlalchemy import make_url

from tests.support import database_servers
from tests.support.scripted_model import Say, run_sql
from tests.support.service import Service, run_cli

SQL = "SELECT product_name, price, stock FROM products WHERE stock > 1000 ORDER BY id"
QUESTION = {"question": "查询库存大于1000的产品信息"}


def test_a_question_takes_two_calls_and_its_rows_come_before_the_answer(scripted, mariadb_url):
    assert run_cli("sample-db", mariadb_url).returncode == 0
    stored = database_servers.run_sql(mariadb_url, SQL)
    expected = [[name, str(price), stock] for name, price, stock in stored]
    url = make_url(mariadb_url)
    with Service(
        scripted,
        MYSQL_HOST=url.host,
        MYSQL_PORT=url.port,
        MYSQL_USER=url.username,
        MYSQL_PASSWORD=url.password,
        MYSQL_DATABASE=url.database,
    ) as service:
        scripted.say(run_sql(SQL), "有几种产品。")
        result = service.invoke("/sql-agent", QUESTION)
        assert (result["rows"], result["answer"]) == (expected, "有几种产品。")
        assert result["usage"]["model_calls"] == len(scripted.requests) == 2

        # This answer never comes, so the rows cannot have waited for it.
        scripted.say(run_sql(SQL), Say(delay=600))
        events = service.events("/sql-agent/stream", QUESTION)
        assert next(data for _, data in events if "rows" in data)["rows"] == expected
        events.close()
        assert f"{url.host}:{url.port}" in service.log()
        assert url.password not in service.log()
    assert expected

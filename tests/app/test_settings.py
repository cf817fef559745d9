import re
from pathlib import Path

import pytest
from sqlalchemy import make_url

from app.chain_options import choose_databases, choose_fallback, choose_model
from app.settings import (
    VARIABLES,
    DatabaseSettings,
    KeySettings,
    McpServerSettings,
    load_settings,
)
from app.settings.roles import RoleSettings, ScopeSettings
from app.settings.sign_in import OidcSettings, ProxySettings
from chains.errors import ConfigurationError
from tests.support.service import ROOT


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(toml=None, dotenv=None, flags=None, **variables):
        for name, text in (("askserve.toml", toml), (".env", dotenv)):
            if text is not None:
                Path(name).write_bytes(text.encode())
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            return load_settings(**(flags or {}))

    return load


def test_a_flag_beats_the_environment_which_beats_dotenv_which_beats_the_file(load):
    assert load().port == 8000
    assert load(toml="port = 1").port == 1
    assert load(dotenv="ASKSERVE_PORT=2").port == 2
    assert load(ASKSERVE_PORT="3").port == 3
    assert load(ASKSERVE_PORT="3", flags={"port": 4}).port == 4
    assert load(ASKSERVE_PORT="", flags={"port": None}).port == 2


def test_files_saved_on_windows_and_values_as_people_type_them(load):
    settings = load(
        toml="\ufeffmax_rows = 7\r\n\r\n[databases.'销售']\r\nurl = 'sqlite:///a.db'",
        dotenv="\ufeffaskserve_api_keys = a1，b2 , c3\r\n\r\nASKSERVE_LOG_FORMAT=JSON\r\n"
        "export ASKSERVE_PORT=８０８０\r\nMYSQL_PASSWORD='p${x}#1'\r\nOTHER=1",
    )
    assert (settings.max_rows, settings.port, settings.log_format) == (7, 8080, "json")
    assert list(settings.databases) == ["销售"]
    assert [key.get_secret_value() for key in settings.api_keys] == ["a1", "b2", "c3"]
    assert settings.mysql_password.get_secret_value() == "p${x}#1"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"ASKSERVE_MAX_ROW": "5"}, "ASKSERVE_MAX_ROW is not a setting; .* ASKSERVE_MAX_ROWS"),
        ({"dotenv": "ASKSERVE_MAX_ROWS=many"}, "ASKSERVE_MAX_ROWS: .* integer"),
        ({"ASKSERVE_QUERY_TIMEOUT": "0"}, "ASKSERVE_QUERY_TIMEOUT: .* greater than 0"),
        ({"ASKSERVE_RATE_LIMIT": "fast"}, "ASKSERVE_RATE_LIMIT: write a rate as 60/minute"),
        ({"ASKSERVE_BASE_URL": "localhost:11434"}, "ASKSERVE_BASE_URL: .*http://"),
        ({"ASKSERVE_API_KEYS": ","}, "ASKSERVE_API_KEYS: .*no key"),
        ({"DEEPSEEK_API_KEY": "sk-hunter2 密钥"}, "DEEPSEEK_API_KEY: a key holds only ASCII"),
        ({"flags": {"port": 70000}}, "--port: "),
        ({"toml": "max_rowz = 1"}, "max_rowz in askserve.toml is not a setting; .* max_rows"),
        (
            {"toml": "[databases.a]\nurl = 'mysql://u:hunter2@h/d'\nhiden_columns = []"},
            "databases.a.hiden_columns in askserve.toml .* hidden_columns",
        ),
        ({"toml": "[databases.a]"}, "databases.a.url in askserve.toml: Field required"),
        ({"toml": "[keys.a]\nkey = ''"}, "keys.a.key in askserve.toml"),
        ({"toml": "[keys.a]\nkey = 'k'", "ASKSERVE_API_KEYS": "k"}, "same key is set twice"),
        ({"toml": "version = 2"}, "version in askserve.toml"),
        ({"toml": "port = "}, "askserve.toml is not valid .*TOML"),
        ({"toml": "model_key = '${ABSENT}'"}, r"uses \$\{ABSENT\}, which is not set"),
        ({"ASKSERVE_CONFIG": "absent.toml"}, "absent.toml cannot be read"),
        ({"dotenv": "ASKSERVE_PORT=1\nASKSERVE_API_KEYS='hunter2"}, r"\.env, line 2"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line_without_its_value(load, given, message):
    with pytest.raises(ConfigurationError, match=message) as caught:
        load(**given)
    assert "\n" not in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_the_file_takes_secrets_from_variables_and_paths_from_its_own_folder(load, tmp_path):
    config = tmp_path / "etc" / "shop.toml"
    config.parent.mkdir()
    config.write_text("[databases.a]\nurl = '${SHOP_URL}'\nknowledge = 'notes.toml'")
    entry = load(flags={"config": config}, SHOP_URL="mysql://u:p@h/d").databases["a"]
    assert entry.url.get_secret_value() == "mysql://u:p@h/d"
    assert entry.knowledge == config.parent / "notes.toml"


def test_the_first_model_that_is_set_wins(load):
    ladder = [
        ({"ASKSERVE_BASE_URL": "http://a/v1", "ASKSERVE_MODEL": "m"}, "compatible", ""),
        ({"ASKSERVE_MODEL": "local:org/name"}, "local", ""),
        ({"DASHSCOPE_API_KEY": "k1"}, "dashscope", "k1"),
        ({"QWEN_API_KEY": "k2", "QWEN_BASE_URL": "http://q/v1"}, "dashscope", "k2"),
        ({"DEEPSEEK_API_KEY": "k3"}, "deepseek", "k3"),
        ({"OPENAI_API_KEY": "k4"}, "openai", "k4"),
        ({}, "local", ""),
    ]
    variables = {}
    for added, provider, key in reversed(ladder):
        variables |= added
        options = choose_model(load(**variables))
        assert (options.provider, options.api_key) == (provider, key)


def test_a_model_name_alone_overrides_the_providers_default(load):
    options = choose_model(load(DEEPSEEK_API_KEY="k", ASKSERVE_MODEL="deepseek-v4-pro"))
    assert (options.provider, options.model) == ("deepseek", "deepseek-v4-pro")
    assert choose_model(load(ASKSERVE_MODEL="local:org/Name")).model == "org/Name"


@pytest.mark.parametrize(
    "variables",
    [
        {"ASKSERVE_MODEL": "qwen-plus"},
        {"ASKSERVE_BASE_URL": "http://a"},
        {"ASKSERVE_MODEL_KEY": "k"},
    ],
)
def test_half_a_model_is_an_error_and_never_the_embedded_one(load, variables):
    with pytest.raises(ConfigurationError, match="ASKSERVE_MODEL"):
        choose_model(load(**variables))


def test_a_fallback_on_another_host_does_not_get_the_first_key(load):
    variables = {"DEEPSEEK_API_KEY": "first", "ASKSERVE_FALLBACK_MODEL": "second"}
    same = load(**variables)
    other = load(**variables, ASKSERVE_FALLBACK_BASE_URL="http://b/v1")
    assert choose_fallback(same, choose_model(same)).api_key == "first"
    assert choose_fallback(other, choose_model(other)).api_key == ""


def test_the_first_database_that_is_set_wins(load):
    def urls(**given):
        entries = choose_databases(load(**given))
        return [(name, entry.url.get_secret_value()) for name, entry in entries.items()]

    assert [name for name, _ in urls()] == ["sample"]
    toml = "[databases.b]\nurl = 'sqlite:///b'\n[databases.a]\nurl = 'sqlite:///a'"
    assert urls(toml=toml) == [("b", "sqlite:///b"), ("a", "sqlite:///a")]
    assert urls(flags={"database_url": "a"}) == [("a", "sqlite:///a"), ("b", "sqlite:///b")]
    mysql = {"MYSQL_USER": "u", "MYSQL_PASSWORD": "p@ss/w:rd%", "MYSQL_DATABASE": "d"}
    [(_, url)] = urls(**mysql)
    assert (make_url(url).password, make_url(url).host) == ("p@ss/w:rd%", "127.0.0.1")
    assert urls(**mysql, ASKSERVE_DATABASE_URL="sqlite:///c") == [("default", "sqlite:///c")]
    with pytest.raises(ConfigurationError, match="MYSQL_USER is not set"):
        urls(MYSQL_HOST="h")


def test_every_setting_is_documented_and_nothing_else_is():
    manual = (ROOT / "docs/configuration.md").read_text("utf-8")
    sections = (DatabaseSettings, KeySettings, McpServerSettings, RoleSettings, ScopeSettings)
    sections += (OidcSettings, ProxySettings)
    names = [*VARIABLES, *(name for section in sections for name in section.model_fields)]
    assert [name for name in names if f"`{name}`" not in manual] == []
    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / ".env.example"]
    used = {name for page in pages for name in re.findall(r"ASKSERVE_\w+", page.read_text("utf-8"))}
    assert used - {*VARIABLES, "ASKSERVE_CONFIG", "ASKSERVE_API_KEY"} == set()


@pytest.mark.parametrize(
    ("url", "is_placed"),
    [("sqlite:///a.db", True), ("duckdb:///a.db", True), ("postgresql:///a.db", False)],
)
def test_a_databases_file_is_relative_to_the_settings_file(tmp_path, url, is_placed):
    file = tmp_path / "askserve.toml"
    file.write_text(f"[databases.a]\nurl = '{url}'")
    found = load_settings(file).databases["a"].url.get_secret_value()
    assert found == (url.replace("a.db", f"{tmp_path}/a.db") if is_placed else url)

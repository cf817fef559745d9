import pytest

from app.identity.keys import Keys, caller_of_key, generate_key
from app.identity.roles import caller_of_role
from chains.caller import RoleScope
from chains.errors import ConfigurationError

SHOP = "[databases.shop]\nurl = 'sqlite:///shop.db'\n[databases.hr]\nurl = 'sqlite:///hr.db'\n"
REGIONAL = f"""{SHOP}
[roles.regional]
databases = ["shop"]
routes = ["/sql", "/tools", "/mcp/a"]
rate_limit = "5/minute"
token_budget = "２,０００,０００ / Day"
[roles.regional.scope.shop]
hidden_columns = ["customers.phone"]
row_filters.knowledge = "region = :region"
row_filters.sales.orders = "shop IN (:shops)"
[keys.east]
key = "k"
role = "regional"
attributes = {{ region = "华东", shops = [1, "02", true], knowledge = "x", since = 2026-01-02 }}
"""


def test_a_key_gets_its_roles_rights_and_its_own_attributes(load):
    east = caller_of_key(load(REGIONAL), "east")
    assert (east.name, east.role, east.databases) == ("east", "regional", {"shop"})
    assert (east.rate_limit, east.token_budget, east.curator) == ("5/minute", "2000000/day", False)
    filters = (("knowledge", "region = :region"), ("sales.orders", "shop IN (:shops)"))
    scope = RoleScope(hidden_columns=("customers.phone",), row_filters=filters)
    assert east.scopes == {"shop": scope}
    assert repr(east.attributes) == repr(
        {"region": "华东", "shops": (1, "02", True), "knowledge": "x", "since": "2026-01-02"}
    )


def test_a_keys_own_lists_only_narrow_its_role(load):
    own = "databases = ['shop', 'hr']\nroutes = ['/tools/weather', '/mcp', '/assistant']"
    east = caller_of_key(load(REGIONAL + own), "east")
    assert (east.databases, east.routes) == ({"shop"}, {"/tools/weather", "/mcp/a"})


def test_a_key_with_no_role_is_a_curator_unless_it_is_confined(load):
    settings = load("[keys.a]\nkey = 'a'\n[keys.b]\nkey = 'b'\nroutes = ['/sql']", api_keys="c")
    assert [Keys(settings).find(key).curator for key in "abc"] == [True, False, True]


def test_ids_are_not_shared_and_survive_a_new_order_or_a_new_secret(load):
    named = "[keys.key-1]\nkey = '{}'\n[keys.KEY-1]\nkey = 'd'"
    before = Keys(load(named.format("c"), api_keys="a,b"))
    after = Keys(load(named.format("e"), api_keys="b,a"))
    ids = [before.find(key).id for key in "abcd"]
    assert len({each.lower() for each in ids}) == 4
    assert [after.find(key).id for key in "abed"] == ids


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[roles.r]\n[keys.a]\nkey = 'k'\nrole = 'x'", "keys.a.role names 'x'.*there are: r"),
        ("[keys.a]\nkey = 'k'\nrole = ' '", "keys.a.role in"),
        ("[keys.a]\nkey = 'k'\nattributes.x = 1", "keys.a.attributes .* keys.a.role"),
        ("[roles.r]\n[keys.a]\nkey = 'k'\nrole = 'r'\nattributes.x = nan", "keys.a.attributes.x"),
        ("[roles.r]\ntoken_budget = 'lots'", "roles.r.token_budget .* 2000000/day"),
        ("[roles.r]\ngroup = []", "roles.r.group .* did you mean groups"),
        ("[roles.r.scope.shop]\nrow_filter.a = 'b'", "did you mean row_filters"),
        ("[roles.r.scope.shop]\nrow_filters.a = ' '", "roles.r.scope.shop.row_filters.a in"),
        ("[roles.r.scope.shop]\nrow_filters = {a.b = 'x', 'a.b' = 'y'}", "a.b has two filters"),
        ("[roles.r.scope.Shop]", "roles.r.scope names 'Shop', .*; there are: shop, hr"),
        ("[roles.r]\ndatabases = ['shops']", "roles.r.databases names 'shops'"),
        ("[databases.b]\nurl = 'sqlite:///shop.db'\n[roles.r.scope.shop]", "'b', .* same URL"),
        ("", "'r', which is not a role"),
    ],
)
def test_a_wrong_role_is_named(load, toml, message):
    with pytest.raises(ConfigurationError, match=message):
        caller_of_role(load(SHOP + toml), "r")


def test_a_scope_is_never_lost_to_a_database_served_under_another_name(load):
    toml = f"{SHOP}[roles.r.scope.shop]\ntables = []"
    assert caller_of_role(load(toml, database_url="shop"), "r").scopes["shop"].tables == ()
    with pytest.raises(ConfigurationError, match=r"roles\.r\.scope\.shop would not apply"):
        caller_of_role(load(toml, database_url="sqlite:///shop.db"), "r")


def test_the_key_made_up_at_each_start_is_always_the_same_caller(load):
    def ids(*keys):
        known = Keys(load("", api_keys=",".join(keys)))
        return [known.find(key).id for key in keys]

    kept, other = ids(generate_key(), generate_key())
    assert ids(generate_key()) == [kept] != [other]

"""The TLS options of a URL, on servers with a private authority."""

import pytest

from chains.database import load_sample
from chains.errors import ConfigurationError, DatabaseUnavailableError
from tests.database.helpers import SERVERS, on, outcome, reader
from tests.database.relay import Relay
from tests.support.certificates import Authority

# Options; whether the server is called by a name that its certificate lacks; what must happen.
CASES = {
    "mysql": [
        ("", False, "encrypted"),
        ("ssl-mode=DISABLED", False, "plain"),
        ("ssl_disabled=true", False, "plain"),
        ("ssl-mode=preferred", False, "encrypted"),
        ("ssl-mode=REQUIRED", True, "encrypted"),
        ("ssl=true", False, "encrypted"),
        ("ssl-mode=REQUIRED&ssl-ca={other}", False, "encrypted"),
        ("ssl_ca={ca}", True, "encrypted"),
        ("ssl_ca={other}", False, "refused"),
        ("ssl-mode=VERIFY_CA&ssl-ca={ca}", True, "encrypted"),
        ("ssl-mode=VERIFY_CA&ssl-ca={other}", False, "refused"),
        ("ssl-mode=VERIFY_CA", False, "refused"),
        ("sslMode=VERIFY_IDENTITY&ssl-ca={ca}", False, "encrypted"),
        ("ssl-mode=VERIFY_IDENTITY&ssl-ca={ca}", True, "refused"),
        ("ssl-mode=VERIFY_IDENTITY", False, "refused"),
        ("ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true", False, "encrypted"),
        ("ssl_ca={ca}&ssl_verify_cert=true&ssl_verify_identity=true", True, "refused"),
        ("ssl_ca={other}&ssl_verify_identity=false", False, "refused"),
        ("ssl_ca={ca}&ssl_check_hostname=true", True, "refused"),
    ],
    "postgresql": [
        ("", False, "encrypted"),
        ("sslmode=disable", False, "plain"),
        ("sslmode=require", True, "encrypted"),
        ("ssl=true", False, "encrypted"),
        ("sslmode=require&sslrootcert={other}", False, "refused"),
        ("sslmode=verify-ca&sslrootcert={ca}", True, "encrypted"),
        ("sslmode=verify-ca&sslrootcert={other}", False, "refused"),
        ("sslmode=verify-full&sslrootcert={ca}", False, "encrypted"),
        ("sslmode=verify-full&sslrootcert={ca}", True, "refused"),
        ("sslrootcert=system", False, "refused"),
    ],
}


@on(*SERVERS)
async def test_each_option_means_what_it_does_to_the_servers_own_client(
    engine, office, opened, server_of, tmp_path
):
    files = {"ca": server_of(engine).authority.file, "other": Authority(tmp_path, "other").file}
    found = []
    for options, misnamed, _ in CASES[engine]:
        with Relay(office) as relay:
            url = relay.url.replace("127.0.0.1", "localhost") if misnamed else relay.url
            try:
                await opened(f"{url}?{options.format(**files)}").query("SELECT 'marker'")
                what = "plain" if b"marker" in relay.sent else "encrypted"
            except DatabaseUnavailableError as error:
                what = "refused" if "certificate" in str(error) else str(error)
        found.append((options, misnamed, what))
    assert found == CASES[engine]


@on(*SERVERS)
async def test_the_systems_authorities_can_be_used(engine, office, opened, server_of, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server_of(engine).authority.file))
    option = "ssl-mode=VERIFY_IDENTITY" if engine == "mysql" else "sslrootcert=system"
    assert await outcome(opened(f"{office}?{option}"), "SELECT 1") == [[1]]


def without_mysql_tls(data, number):
    """Clears the flag in the greeting, after the version, an id, a nonce and a filler."""
    if number:
        return data
    place = data.index(b"\0", 5) + 15
    return data[:place] + bytes([data[place] & ~0x08]) + data[place + 1 :]


@on(*SERVERS)
async def test_required_tls_never_falls_back(engine, office, opened, server_of):
    ca = server_of(engine).authority.file
    requiring = {
        "mysql": ["ssl-mode=REQUIRED", f"ssl_ca={ca}", "ssl-mode=VERIFY_IDENTITY", "ssl=true"],
        "postgresql": ["sslmode=require", f"sslmode=verify-full&sslrootcert={ca}", "ssl=true"],
    }
    changes = {"to_client": without_mysql_tls} if engine == "mysql" else {"first_reply": b"N"}
    with Relay(office, **changes) as relay:
        for options in requiring[engine]:
            with pytest.raises(DatabaseUnavailableError, match="SSL"):
                await opened(f"{relay.url}?{options}").ping()
            with pytest.raises(DatabaseUnavailableError, match="SSL"):
                load_sample(f"{relay.url}?{options}")
        assert b"admin" not in relay.sent
        assert await outcome(opened(relay.url), "SELECT 1") == [[1]]
        assert b"admin" in relay.sent


@on("mysql")
async def test_a_client_certificate_is_presented(engine, office, opened, server_of):
    cert, key = server_of(engine).authority.issue("client", "127.0.0.1")
    create_account, *grants = (await opened(office).review()).account.grant
    with reader(office, [create_account.replace(";", " REQUIRE X509"), *grants]) as url:
        with pytest.raises(DatabaseUnavailableError, match="denied"):
            await opened(url).ping()
        assert await outcome(opened(f"{url}?ssl-cert={cert}&ssl-key={key}"), "SELECT 1") == [[1]]


@on("mysql")
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("ssl-mode=VERIFY", "one of DISABLED"),
        ("ssl-mod=REQUIRED", "ssl-mod is unknown"),
        ("ssl=maybe", "true or false"),
        ("ssl-ca=/absent.pem", "ssl-ca cannot be used: No such file"),
    ],
)
async def test_a_mistaken_option_is_named(office, opened, options, words):
    with pytest.raises(ConfigurationError, match=words):
        await opened(f"{office}?{options}").ping()

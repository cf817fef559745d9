"""oidc-provider-mock, a real OpenID provider, on a loopback port that outlasts a restart."""

import base64
import hashlib
import json
import os
import threading
import time
import warnings
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

from tests.support.waiting import free_port

with warnings.catch_warnings(record=True):
    import flask
    import oidc_provider_mock

PEOPLE = {
    "ann": {"name": "安", "groups": ["staff", "sales"], "product": "蓝牙耳机"},
    "bob": {"name": "Bob", "groups": ["staff"]},
    "eve": {"name": "Eve", "groups": ["visitors"]},
}


class IdentityProvider:
    """Each `start` makes a new signing key. `requests` holds (path, fields) pairs."""

    def __init__(self):
        os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
        self._port, self._server = free_port(), None
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self, token_seconds=3600, claims=None, metadata=None):
        """`claims` and `metadata` replace those of its ID tokens and its discovery document."""
        self.stop()
        self._claims, self._metadata = claims, metadata
        self.requests, self._challenges = [], {}
        application = oidc_provider_mock.app(
            require_nonce=True, access_token_max_age=timedelta(seconds=token_seconds)
        )
        application.before_request(self._check_pkce)
        application.after_request(self._note_challenge)
        application.after_request(self._amend)
        self._server = make_server("127.0.0.1", self._port, application, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        for sub, claims in PEOPLE.items():
            self.describe(sub, claims)
        return self

    def stop(self):
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def describe(self, sub, claims):
        httpx.put(f"{self.url}/users/{sub}", json=claims, trust_env=False).raise_for_status()

    def token(self, sub="ann", **changes):
        """Signed with the provider's own key. A claim given as None is left out."""
        claims = {"iss": self.url, "aud": "askserve", "sub": sub, "exp": int(time.time()) + 600}
        claims = {
            k: v for k, v in (claims | PEOPLE.get(sub, {}) | changes).items() if v is not None
        }
        return jwt.encode({"alg": "RS256", "kid": self.key.kid}, claims, self.key)

    def _amend(self, response):
        if self._metadata and flask.request.path.startswith("/.well-known/"):
            response.data = json.dumps(response.get_json() | self._metadata)
        if self._claims and flask.request.path == "/oauth2/token":
            reply = response.get_json()
            claims = jwt.decode(reply["id_token"], self.key).claims | self._claims
            response.data = json.dumps(reply | {"id_token": self.token(**claims)})
        return response

    # The provider ignores PKCE, so these two hold its clients to it.
    def _check_pkce(self):
        request = flask.request
        self.requests.append((request.path, request.values.to_dict()))
        self.key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(True))
        if request.path != "/oauth2/token":
            return None
        digest = hashlib.sha256(request.form["code_verifier"].encode()).digest()
        proof = base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
        is_proven = self._challenges.get(request.form["code"]) == ("S256", proof)
        return None if is_proven else ({"error": "invalid_grant"}, 400)

    def _note_challenge(self, response):
        asked = flask.request.args
        for code in parse_qs(urlsplit(response.location or "").query).get("code", ()):
            self._challenges[code] = asked["code_challenge_method"], asked["code_challenge"]
        return response


def team_settings(provider, oidc=""):
    """The sample shop, where sales sees one product, and other staff may only translate."""
    return f"""
    [oidc]
    issuer = "{provider.url}"
    client_id = "askserve"
    client_secret = "a-secret-that-is-long-enough"
    {oidc}
    [roles.regional]
    groups = ["sales"]
    token_budget = "1000000/month"
    scope.sample.row_filters.products = "product_name = :product"
    [roles.writer]
    groups = ["staff"]
    routes = ["/translate"]
    """

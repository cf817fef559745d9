"""oidc-provider-mock, a real OpenID provider, on a loopback port that outlasts a restart."""

import base64
import hashlib
import json
import os
import secrets
import threading
import time
import warnings
from contextlib import closing
from datetime import timedelta
from urllib.parse import parse_qs, urlencode, urlsplit

import httpx
from joserfc import jwt
from joserfc.jwk import RSAKey
from werkzeug.serving import make_server

from app.store.connection import Store
from app.store.tables import sessions
from tests.support.service import PLAIN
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
    """Each `start` makes a new signing key. `requests` holds (path, fields) pairs.

    `quirks` makes it behave as other providers do, and may be changed while it runs:
    "no_refresh" gives no refresh token; "rotating" gives a new one, with an ID token, for each use,
    and revokes all on a second use; "remembers" keeps a browser signed in, by a Lax cookie.
    `replies` maps a path to a function that answers in its place, unless it gives None.
    """

    def __init__(self):
        os.environ["AUTHLIB_INSECURE_TRANSPORT"] = "1"
        self._port, self._server = free_port(), None
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self, token_seconds=3600, claims=None, metadata=None):
        """`claims` and `metadata` replace those of its ID tokens and its discovery document."""
        self.stop()
        self._claims, self._metadata = claims, metadata
        self.key, self.requests, self._challenges = None, [], {}
        self.quirks, self.replies, self._rotated, self.reuses = set(), {}, {}, 0
        application = oidc_provider_mock.app(
            require_nonce=True, access_token_max_age=timedelta(seconds=token_seconds)
        )
        application.before_request(self._check_pkce)
        application.before_request(self._answer_otherwise)
        application.after_request(self._note_challenge)
        application.after_request(self._add_quirks)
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
        httpx.put(f"{self.url}/users/{sub}", json=claims, **PLAIN).raise_for_status()

    def token(self, sub="ann", **changes):
        """Signed with the provider's own key. A claim given as None is left out."""
        claims = {"iss": self.url, "aud": "askserve", "sub": sub, "exp": int(time.time()) + 600}
        claims = {
            k: v for k, v in (claims | PEOPLE.get(sub, {}) | changes).items() if v is not None
        }
        return jwt.encode({"alg": "RS256", "kid": self.key.kid}, claims, self.key)

    def _amend(self, response):
        if self._metadata and flask.request.path == "/.well-known/openid-configuration":
            response.data = json.dumps(response.get_json() | self._metadata)
        if self._claims and "code" in flask.request.form:
            reply = response.get_json()
            claims = jwt.decode(reply["id_token"], self.key).claims | self._claims
            response.data = json.dumps(reply | {"id_token": self.token(**claims)})
        return response

    def revoke(self, sub):
        httpx.post(f"{self.url}/users/{sub}/revoke-tokens", **PLAIN).raise_for_status()

    def refreshes(self):
        return sum("refresh_token" in fields for _, fields in self.requests)

    def _answer_otherwise(self):
        request = flask.request
        if request.path in self.replies and (reply := self.replies[request.path](request)):
            return reply
        if "rotating" in self.quirks and (token := request.form.get("refresh_token")):
            return self._rotate(token)
        if request.path != "/oauth2/authorize" or request.method != "GET":
            return None
        sub, prompt = request.cookies.get("provider_sub"), request.args.get("prompt")
        if "remembers" in self.quirks and sub and prompt != "login":
            asking = request.url.replace("&prompt=none", "")
            sent = httpx.post(asking, data={"sub": sub}, **PLAIN)
            return flask.redirect(sent.headers["Location"])
        if prompt == "none":
            answer = urlencode({"error": "login_required", "state": request.args["state"]})
            return flask.redirect(f"{request.args['redirect_uri']}?{answer}")
        return None

    def _rotate(self, token):
        storage = flask.g.oidc_provider_mock_storage
        first = storage.get_refresh_token(token.partition(".")[0])
        new = first and f"{first.token}.{secrets.token_hex(8)}"
        if not first or self._rotated.get(first.token, first.token) != token:
            self.reuses += 1
            self._rotated[token.partition(".")[0]] = None
            return {"error": "invalid_grant"}, 400
        self._rotated[first.token] = new
        claims = (
            dict.fromkeys(PEOPLE.get(first.user_id, ())) | storage.get_user(first.user_id).claims
        )
        id_token = self.token(first.user_id, **claims)
        return {"access_token": first.access_token, "refresh_token": new, "id_token": id_token}

    def _add_quirks(self, response):
        form = flask.request.form
        if "no_refresh" in self.quirks and "code" in form:
            response.data = json.dumps(response.get_json() | {"refresh_token": None})
        if "remembers" in self.quirks and "sub" in form:
            response.set_cookie("provider_sub", form["sub"], samesite="Lax")
        return response

    # The provider ignores PKCE, so these two hold its clients to it.
    def _check_pkce(self):
        request = flask.request
        self.requests.append((request.path, request.values.to_dict()))
        if self.key is None:
            self.key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(True))
        if "code" not in request.form:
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


def authorize(browser, sub, next="", **changes):
    """The address that the provider sends the browser, an httpx client, back to."""
    asking = httpx.URL(browser.get("/sign-in", params={"next": next}).headers["Location"])
    return browser.post(asking.copy_merge_params(changes), data={"sub": sub}).headers["Location"]


def sign_in(url, sub):
    """Signs a person in at the service at `url`. The headers then work on every replica."""
    with httpx.Client(base_url=url, **PLAIN, timeout=60) as browser:
        back = browser.get(authorize(browser, sub))
        assert "askserve_session" in back.cookies, back.text
        return {"Cookie": f"askserve_session={back.cookies['askserve_session']}"}


def sign_out(url, headers):
    """Whether the store has it. If not, the service writes it once the store is back."""
    reply = httpx.post(f"{url}/sign-out", headers=headers, **PLAIN, timeout=60)
    return reply.raise_for_status().status_code == 200


def age_sessions(store_url, minutes):
    """As if that long had passed for every session."""
    older = {name: sessions.c[name] - int(minutes * 60_000) for name in ("confirmed", "expires")}
    with closing(Store(store_url)) as store:
        store.run(
            lambda connection: connection.execute(sessions.update().values(older)), writes=True
        )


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

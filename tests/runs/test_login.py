"""Tokens, signed with a secret or by a provider on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from run_graphs import KEY, LOGIN, claims_of

from graph_runs import Person, Refused
from graph_runs.login import Login
from harness import free_port
from tutorial_kit.text import UserError

MARIA = claims_of("maria", "manager")


async def status_of(login, token):
    with pytest.raises(Refused) as caught:
        await login.person(token)
    return caught.value.status


async def test_any_token_is_a_user_with_no_role_until_a_login_is_set_up():
    person = await Login({}).person(jwt.encode(MARIA, KEY))
    assert (person.id != "maria", person.roles) == (True, ())


@pytest.mark.parametrize(
    "settings",
    [
        {"REQUIRE_LOGIN": "1"},
        {"JWT_AUDIENCE": "service"},
        LOGIN | {"JWT_ISSUER": ""},
        LOGIN | {"JWT_SECRET": "short"},
        LOGIN | {"JWT_JWKS_URL": "http://127.0.0.1/keys"},
    ],
)
def test_half_a_login_does_not_start(settings):
    with pytest.raises(UserError, match="JWT_SECRET"):
        Login(settings)


@pytest.mark.parametrize(
    ("roles", "wanted"),
    [(["a", 1, "", "b"], ["a", "b"]), ("manager", ["manager"]), (None, []), ({"a": 1}, [])],
)
async def test_roles_come_from_the_chosen_claim(roles, wanted):
    login = Login(LOGIN | {"JWT_ROLES_CLAIM": "groups"})
    token = jwt.encode(MARIA | {"groups": roles}, KEY)
    assert await login.person(token) == Person("maria", wanted)


async def test_a_token_that_is_wrong_in_any_way_is_refused():
    changes = [{"exp": 1}, {"aud": "other"}, {"iss": "other"}, {"sub": 5}]
    tokens = [jwt.encode(MARIA | change, KEY) for change in changes]
    for missing in "exp", "aud", "iss", "sub":
        tokens.append(jwt.encode({k: v for k, v in MARIA.items() if k != missing}, KEY))
    tokens += [
        jwt.encode(MARIA, jwt.Key.load("t" * 32, "HS256")),
        jwt.encode(MARIA, None, "none"),
        "maria",
        "é.é.é",
    ]
    assert {await status_of(Login(LOGIN), token) for token in tokens} == {401}


async def test_a_providers_keys_are_fetched_once_and_only_they_count():
    key, other = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    public = jwt.algorithms.ECAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "1"}
    fetched = []

    class Keys(BaseHTTPRequestHandler):
        def do_GET(self):
            fetched.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"keys": [public]}).encode())

    def login_at(port):
        return Login(LOGIN | {"JWT_SECRET": "", "JWT_JWKS_URL": f"http://127.0.0.1:{port}/keys"})

    good = jwt.encode(MARIA, jwt.Key.load(key, "ES256"), headers={"kid": "1"})
    with HTTPServer(("127.0.0.1", 0), Keys) as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01], daemon=True).start()
        login = login_at(provider.server_port)
        assert await login.person(good) == Person("maria", ["manager"])
        for signer in jwt.Key.load(other, "ES256"), KEY:
            assert await status_of(login, jwt.encode(MARIA, signer, headers={"kid": "1"})) == 401
        assert fetched == ["/keys"]
        provider.shutdown()
    assert await status_of(login_at(free_port()), good) == 503

"""From a bearer token to a Person. The environment says how tokens are verified.

JWT_JWKS_URL      where your login provider publishes its keys, or else
JWT_SECRET        a secret of 32 characters or more, if you sign tokens yourself
JWT_ISSUER        what a token's `iss` must be
JWT_AUDIENCE      what a token's `aud` must be
JWT_ROLES_CLAIM   the claim that lists a person's roles. The default is `roles`
REQUIRE_LOGIN     set wherever other people can reach the service

With none of them, any token is a user of its own, with no role. That is for your own machine.
"""

import asyncio
import os
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import jwt

from tutorial_kit.text import UserError, printable

from .records import Person, Refused

_INCOMPLETE = (
    "A real login is needed. Set JWT_ISSUER, JWT_AUDIENCE, and one of JWT_JWKS_URL and JWT_SECRET."
)


class Login:
    def __init__(self, settings: Mapping[str, str] = os.environ) -> None:
        self._secret, keys_url = settings.get("JWT_SECRET"), settings.get("JWT_JWKS_URL")
        self._issuer, self._audience = settings.get("JWT_ISSUER"), settings.get("JWT_AUDIENCE")
        self._roles_claim = settings.get("JWT_ROLES_CLAIM") or "roles"
        self._keys = jwt.PyJWKClient(keys_url, timeout=10) if keys_url else None
        given = [self._secret, keys_url, self._issuer, self._audience]
        self.takes_any_token = not any(given) and "REQUIRE_LOGIN" not in settings
        if self.takes_any_token:
            return
        if not self._issuer or not self._audience or bool(self._secret) == bool(keys_url):
            raise UserError(_INCOMPLETE)
        if self._secret and len(self._secret) < 32:
            raise UserError("JWT_SECRET must have 32 characters or more.")

    async def person(self, token: str) -> Person:
        if self.takes_any_token:
            return Person(sha256(token.encode()).hexdigest())
        try:
            claims = await self._verified(token)
        except jwt.PyJWKClientConnectionError:
            raise Refused(503, "The login provider cannot be reached.") from None
        except jwt.PyJWTError as error:
            raise Refused(401, f"The token was refused: {printable(str(error), 100)}") from None
        roles = claims.get(self._roles_claim)
        listed = roles if isinstance(roles, list) else [roles]
        return Person(claims["sub"], [role for role in listed if role and isinstance(role, str)])

    async def _verified(self, token: str) -> dict[str, Any]:
        key: jwt.Key | jwt.PyJWK  # each is bound to one algorithm, so a token cannot choose
        if self._keys:  # it keeps the keys for five minutes, and blocks while it fetches them
            key = await asyncio.to_thread(self._keys.get_signing_key_from_jwt, token)
        else:
            key = jwt.Key.from_secret(self._secret or "", "HS256")
        return jwt.decode(
            token,
            key,
            issuer=self._issuer,
            audience=self._audience,
            options={"require": ["exp", "sub"]},
            leeway=30,
        )

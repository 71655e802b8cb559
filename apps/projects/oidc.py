"""Talking to the OIDC provider. Import this only when one is configured: Authlib is heavy."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.django_client import DjangoOAuth2App, OAuth
from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _
from joserfc.errors import JoseError

from apps.errors import Refused

logger = logging.getLogger(__name__)


def authorization_url(request: HttpRequest, callback: str) -> str:
    """The session keeps the state, nonce and PKCE verifier that the answer must match."""
    with _provider() as provider:
        return provider.authorize_redirect(request, callback).url


def verified_claims(request: HttpRequest) -> dict[str, Any]:
    with _provider() as provider:
        token = provider.authorize_access_token(request)
        # Only with an ID token is `userinfo` what Authlib verified, rather than what was sent.
        if "id_token" not in token:
            raise ValueError("the provider sent no ID token")
        claims = dict(token["userinfo"])
        if not (isinstance(claims["sub"], str) and 0 < len(claims["sub"]) <= 255):
            raise ValueError("the ID token has no usable sub")
        if "preferred_username" not in claims and "userinfo_endpoint" in provider.server_metadata:
            return dict(provider.userinfo(token=token)) | claims
        return claims


@contextmanager
def _provider() -> Iterator[DjangoOAuth2App]:
    """New each time, so that the provider's keys and addresses are never stale."""
    issuer = settings.DATELOOM_OIDC_ISSUER.rstrip("/")
    try:
        address = urlsplit(issuer)
        if address.scheme != "https" and address.hostname not in ("localhost", "127.0.0.1", "::1"):
            raise ValueError("DATELOOM_OIDC_ISSUER must begin with https://")
        yield OAuth().register(
            "provider",
            client_id=settings.DATELOOM_OIDC_CLIENT_ID,
            client_secret=settings.DATELOOM_OIDC_CLIENT_SECRET or None,
            server_metadata_url=f"{issuer}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid profile email",
                "code_challenge_method": "S256",
                "default_timeout": 10,
            },
        )
    except (AuthlibBaseError, JoseError, OSError, ValueError) as error:
        logger.warning("Signing in with OIDC failed: %r", error)
        message = _(
            "Signing in with {provider} failed or was cancelled. Try again; "
            "the server's log has the cause."
        )
        raise Refused(message.format(provider=settings.DATELOOM_OIDC_NAME)) from None

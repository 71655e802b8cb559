"""An OIDC provider on loopback, which signs in whoever the test says."""

import json
import secrets
import threading
import time
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import ECKey

CLIENT_ID, CLIENT_SECRET = "dateloom", "client-secret"


def new_key():
    return ECKey.generate_key("P-256", {"kid": "1"})


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = self.signing_key = new_key()
        self.claims, self.userinfo, self.grants = {}, {}, {}
        self.sends_id_token = True
        self.settings = {
            "DATELOOM_OIDC_ISSUER": self.url,
            "DATELOOM_OIDC_CLIENT_ID": CLIENT_ID,
            "DATELOOM_OIDC_CLIENT_SECRET": CLIENT_SECRET,
        }
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def authorize(self, url):
        """Where the browser is sent back to."""
        asked, code = dict(parse_qsl(urlsplit(url).query)), secrets.token_hex()
        self.grants[code] = asked
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def tokens(self, form, authorization):
        asked = self.grants.pop(form.get("code"), None)
        if not (
            asked
            and authorization
            == "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
            and create_s256_code_challenge(form["code_verifier"]) == asked["code_challenge"]
        ):
            return {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.url, "aud": CLIENT_ID, "iat": now, "exp": now + 60}
        claims |= {"nonce": asked["nonce"], **self.claims}
        id_token = jwt.encode({"alg": "ES256", "kid": "1"}, claims, self.signing_key)
        proof = {"id_token": id_token} if self.sends_id_token else {"userinfo": claims}
        return {"access_token": "access", "token_type": "Bearer", **proof}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, path = self.server, urlsplit(self.path).path
        if path == "/authorize":
            self.reply({}, 302, Location=provider.authorize(self.path))
        elif path == "/keys":
            self.reply({"keys": [provider.key.as_dict(private=False)]})
        elif path == "/userinfo":
            self.reply({"sub": provider.claims["sub"], **provider.userinfo})
        else:
            self.reply(
                {
                    "issuer": provider.url,
                    "authorization_endpoint": f"{provider.url}/authorize",
                    "token_endpoint": f"{provider.url}/token",
                    "userinfo_endpoint": f"{provider.url}/userinfo",
                    "jwks_uri": f"{provider.url}/keys",
                    "id_token_signing_alg_values_supported": ["ES256"],
                }
            )

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        tokens = self.server.tokens(form, self.headers["Authorization"])
        self.reply(tokens, 400 if "error" in tokens else 200)

    def reply(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass

"""A mock OpenID Connect provider on loopback, which signs in whoever its `email` says."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            provider.nonce = asked["nonce"]
            answer = urlencode({"code": "granted", "state": asked["state"]})
            self.send_response(302)
            self.send_header("Location", f"{asked['redirect_uri']}?{answer}")
            self.end_headers()
        elif url.path == "/keys":
            self.answer({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {
                "authorization_endpoint": "authorize",
                "token_endpoint": "token",
                "jwks_uri": "keys",
            }
            self.answer(
                {"issuer": provider.address}
                | {k: f"{provider.address}/{v}" for k, v in paths.items()}
            )

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        provider, now = self.server, int(time.time())
        claims = {"iss": provider.address, "aud": "otr", "iat": now, "exp": now + 600}
        claims |= {"sub": provider.email, "email": provider.email, "nonce": provider.nonce}
        token = jwt.encode({"alg": "RS256", "kid": "mock"}, claims, provider.key)
        self.answer({"access_token": "mock", "token_type": "Bearer", "id_token": token})

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@contextmanager
def mock_provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as provider:
        provider.address = f"http://127.0.0.1:{provider.server_port}"
        provider.key = RSAKey.generate_key(2048, {"kid": "mock"})
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        yield provider
        provider.shutdown()

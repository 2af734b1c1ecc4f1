"""An OAuth provider on loopback, with a key set and introspection. PyJWT signs its tokens."""

import json
import ssl
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from support.sasl import encoded

ISSUER, AUDIENCE, CLIENT, SECRET = "https://idp.example", "mail", "restante", "a secret"


def claims(**changes):
    usual = {"iss": ISSUER, "aud": AUDIENCE, "exp": int(time.time()) + 600, "email": "kim@example.org"}
    return {name: value for name, value in {**usual, **changes}.items() if value is not None}


def new_key(algorithm):
    return ec.generate_private_key(ec.SECP256R1()) if algorithm == "ES256" else rsa.generate_private_key(65537, 2048)


def public_jwk(key):
    numbers = key.public_key().public_numbers()
    if isinstance(key, rsa.RSAPrivateKey):
        return json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key()))
    parts = {name: jwt.utils.base64url_encode(getattr(numbers, name).to_bytes(32)).decode() for name in "xy"}
    return {"kty": "EC", "crv": "P-256", **parts}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"keys": [{**public_jwk(key), "kid": name} for name, key in self.server.keys.items()]})

    def do_POST(self):
        [token] = urllib.parse.parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["token"]
        if self.headers["Authorization"] != "Basic " + encoded(f"{CLIENT}:{urllib.parse.quote(SECRET)}"):
            return self.answer(401, {})
        self.answer(200, {"active": token in self.server.opaque, **self.server.opaque.get(token, {})})

    def answer(self, status, body):
        self.send_response(status if self.server.is_up else 503)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self, certificate):
        super().__init__(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"https://127.0.0.1:{self.server_address[1]}"
        self.keys, self.opaque, self.is_up = {}, {}, True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def sign(self, algorithm="RS256", **changes):
        """The first token of an algorithm brings a new key into the set."""
        if algorithm not in self.keys:
            self.keys[algorithm] = new_key(algorithm)
        return jwt.encode(claims(**changes), self.keys[algorithm], algorithm, {"kid": algorithm})

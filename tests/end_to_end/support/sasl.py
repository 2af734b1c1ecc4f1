"""The client's side of SASL, over IMAP."""

import base64
import hashlib
import hmac


def encoded(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


def authenticate(client, mechanism, first, *responses):
    """Each response is a function of its challenge. Returns the reply, such as "NO AUTHENTICATIONFAILED"."""
    client.send(f"t AUTHENTICATE {mechanism} {encoded(first)}\r\n")
    left = iter(responses)
    while (line := client.read()).startswith("+"):
        client.send(encoded(next(left)(base64.b64decode(line[2:]).decode())) + "\r\n")
    return "OK" if line.startswith("t OK") else " ".join(it.strip("[]") for it in line.split()[1:3])


class Scram:
    """RFC 7677."""

    def __init__(self, name, password, header="n,,"):
        self.password, self.header, self.bare = password, header, f"n={name},r=nonce"
        self.is_server_proven = False

    def log_in(self, client):
        return authenticate(client, "SCRAM-SHA-256", self.header + self.bare, self.prove, self.check_server)

    def prove(self, challenge):
        self.given = dict(it.split("=", 1) for it in challenge.split(","))
        salted = hashlib.pbkdf2_hmac("sha256", self.password.encode(), base64.b64decode(self.given["s"]), int(self.given["i"]))
        final = f"c={encoded(self.header)},r={self.given['r']}"
        signed = f"{self.bare},{challenge},{final}".encode()
        key = hmac.digest(salted, b"Client Key", "sha256")
        signature = hmac.digest(hashlib.sha256(key).digest(), signed, "sha256")
        self.expected = "v=" + encoded(hmac.digest(hmac.digest(salted, b"Server Key", "sha256"), signed, "sha256"))
        return f"{final},p={encoded(bytes(a ^ b for a, b in zip(key, signature)))}"

    def check_server(self, challenge):
        self.is_server_proven = challenge == self.expected
        return ""

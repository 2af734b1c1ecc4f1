"""Logins by token and by SCRAM, and from behind a trusted front end."""

import json
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

import jwt

from rig.checks import TIMEOUT
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.identity_provider import AUDIENCE, CLIENT, ISSUER, SECRET, IdentityProvider, claims, new_key, public_jwk
from support.sasl import Scram, authenticate, encoded
from support.store import StoreTest

WRONG = "NO AUTHENTICATIONFAILED"
KIM = "kim@example.org"


class Tokens(StoreTest):
    def setUp(self):
        super().setUp()
        self.provider = self.enterContext(IdentityProvider(make_certificate(self.directory, "idp", "IP:127.0.0.1")))
        self.provider.sign()
        (self.directory / "secret").write_text(SECRET + "\n")
        for name in KIM, "lee@example.org":
            self.add_user(name)

    def serve_with(self, settings, trusted="idp.pem"):
        self.configure_embedded(f'[auth]\nmaster_users = "{KIM}"\n[auth.oauth]\nissuer = "{ISSUER}"\naudience = "{AUDIENCE}"\nca_file = "{trusted}"\n{settings}')
        self.server = self.serve("--imap", "0", "--threads", "1")

    def serve_with_keys(self, **options):
        self.serve_with(f'keys_url = "{self.provider.url}/keys"', **options)

    def log_in(self, token, user=""):
        def hear_refusal(challenge):
            self.assertEqual(json.loads(challenge)["status"], "invalid_token")
            return "\1"
        return authenticate(self.server.imap(), "OAUTHBEARER", f"n,{user and 'a=' + user},\1auth=Bearer {token}\1\1", hear_refusal)

    def test_curl_logs_in_by_both_mechanisms(self):
        self.serve_with_keys()
        self.assertEqual(self.ok("config", "check"), "ok\n")
        for mechanism in "OAUTHBEARER", "XOAUTH2":
            for token, status in [(self.provider.sign(), 0), (self.provider.sign(exp=1), 67)]:
                done = subprocess.run(["curl", "-s", "--noproxy", "*", f"imap://127.0.0.1:{self.server.addresses['imap']}/", "--user", KIM + ":",
                                       "--login-options", "AUTH=" + mechanism, "--oauth2-bearer", token], capture_output=True, timeout=TIMEOUT)
                self.assertEqual((done.returncode, b"INBOX" in done.stdout), (status, status == 0), mechanism)

    def test_a_token_that_is_expired_unsigned_or_for_another_audience_is_refused(self):
        self.serve_with_keys()
        sign = self.provider.sign
        public = json.dumps(public_jwk(self.provider.keys["RS256"]))
        head, _, signature = sign().split(".")
        for token, why in [
            (sign(exp=claims()["exp"] - 601), "has expired"), (sign(exp=None), "has no expiry"), (sign(nbf=2**40), "not valid yet"),
            (sign(aud="other"), "another audience"), (sign(aud=None), "another audience"), (sign(aud=["a", "b"]), "another audience"),
            (sign(iss="https://other.example"), "another issuer"), (sign(email_verified=False), "not verified"),
            (sign(email="nobody@example.org"), "no such user"), (sign(email=None), "has no email"),
            (sign(email="\u212aim@example.org"), "not as an account"),
            (jwt.encode(claims(), None, "none"), "not signed|no signed"), (jwt.encode(claims(), public, "HS256"), "not signed"),
            (jwt.encode(claims(), new_key("RS256"), "RS256", {"kid": "RS256"}), "no known key"),
            (f"{head}.{sign(email='lee@example.org').split('.')[1]}.{signature}", "no known key"),
            ("opaque", "no JWT"), ("x" * 17000, "16 KiB"),
        ]:
            self.assertEqual(self.log_in(token), WRONG, why)
            self.assertRegex([it for it in self.server.log().splitlines() if "login_refused" in it][-1], why)
        self.assertEqual(self.log_in(sign(aud=["other", AUDIENCE]), "Kim@example.org"), "OK")
        self.assertEqual(self.log_in(sign(), "lee@example.org"), WRONG)
        self.ok("user", "disable", KIM)
        self.assertEqual(self.log_in(sign()), WRONG)

    def test_a_new_key_counts_at_once_and_an_outage_is_a_temporary_failure(self):
        self.serve_with_keys()
        for algorithm in "RS256", "ES256":
            self.assertEqual(self.log_in(self.provider.sign(algorithm)), "OK", algorithm)
        self.provider.is_up = False
        self.assertEqual([self.log_in(self.provider.sign(it)) for it in ("RS256", "PS256")], ["OK", "NO UNAVAILABLE"])
        self.provider.is_up = True
        self.assertEqual(self.log_in(self.provider.sign("PS256")), "OK")

    def test_keys_come_from_a_file_or_from_a_provider_whose_certificate_is_trusted(self):
        (self.directory / "keys").write_text("\ufeff" + json.dumps({"keys": [public_jwk(self.provider.keys["RS256"])]}))
        self.serve_with('keys_file = "keys"')
        self.assertEqual(self.log_in(self.provider.sign()), "OK")
        self.server.stop()
        self.serve_with_keys(trusted=make_certificate(self.directory, "other", "IP:127.0.0.1"))
        self.assertEqual(self.log_in(self.provider.sign()), "NO UNAVAILABLE")
        self.assertIn("certificate is refused", self.command("config", "check")[2])

    def test_introspection(self):
        self.provider.opaque = {"g&d=": claims(iss=None), "old": claims(exp=1), "foreign": claims(aud="other")}
        self.serve_with(f'introspection_url = "{self.provider.url}/"\nclient_id = "{CLIENT}"\nclient_secret_file = "secret"')
        self.assertEqual([self.log_in(it) for it in ("g&d=", "old", "foreign", "unknown")], ["OK", WRONG, WRONG, WRONG])
        self.provider.is_up = False
        self.assertEqual(self.log_in("another"), "NO UNAVAILABLE")


class Passwords(StoreTest):
    def serve_with(self, users, settings=""):
        (self.directory / "users").write_text(users)
        self.configure_embedded(f'[auth]\npasswd_file = "users"\n{settings}')
        return self.serve()

    def test_scram_works_where_the_stored_secret_allows_it(self):
        stored = subprocess.check_output(["doveadm", "-O", "pw", "-s", "SCRAM-SHA-256", "-p", PASSWORD], text=True)
        server = self.serve_with(f"kim:{stored}l,e=e:{{PLAIN}}{PASSWORD}\n", "offer_scram = true")
        self.add_user("hashed")
        self.assertIn("AUTH=SCRAM-SHA-256", server.imap().greeting)
        for name, password, answer in [("kim", PASSWORD, "OK"), ("l=2Ce=3De", PASSWORD, "OK"), ("kim", "wrong", WRONG),
                                       ("hashed", PASSWORD, WRONG), ("nobody", PASSWORD, WRONG)]:
            scram = Scram(name, password)
            self.assertEqual((scram.log_in(server.imap()), scram.is_server_proven), (answer, answer == "OK"), name)
        again = Scram("nobody", PASSWORD)
        again.log_in(server.imap())
        self.assertEqual(again.given["s"], scram.given["s"], "a salt that changes would give an unknown name away")
        self.assertRegex(Scram("kim", PASSWORD, "p=tls-unique,,").log_in(server.imap()), "^BAD")

    def test_scram_that_is_broken_off_counts_as_a_failure(self):
        server = self.serve_with("# nobody\n")
        self.assertEqual(server.imap().refusal(f"AUTHENTICATE SCRAM-SHA-256 {encoded('n,,n=kim,r=x')}\r\n*"), "BAD")
        self.assertIn("login_refused", server.log())

    def test_a_trusted_front_end_names_its_client_and_is_not_slowed_down_for_others(self):
        server = self.serve_with(f"kim:{{PLAIN}}{PASSWORD}::::::allow_nets=192.0.2.0/24\n", 'trusted_networks = ["127.0.0.1", "192.0.2.1"]')
        self.assertNotIn("SCRAM", server.imap().greeting)

        def log_in(name, *origins):
            client = server.imap()
            for origin in origins:
                client.ok(f'ID ("name" "Roundcube" "X-Originating-IP" "{origin}")')
            return client.refusal(f"LOGIN {name} {PASSWORD}")

        self.assertEqual([log_in("kim"), log_in("kim", "192.0.2.7"), log_in("kim", "192.0.2.1", "198.51.100.1")], [WRONG, "OK", "OK"])
        # From any other address, the last of these would be refused for the length of their line.
        with ThreadPoolExecutor(40) as threads:
            self.assertEqual(set(threads.map(lambda it: log_in(f"guess{it}", "192.0.2.1"), range(40))), {WRONG})

    def test_nobody_else_can_name_an_address(self):
        client = self.serve_with(f"kim:{{PLAIN}}{PASSWORD}::::::allow_nets=192.0.2.0/24\n").imap()
        client.ok('ID ("x-originating-ip" "192.0.2.7")')
        self.assertEqual(client.refusal(f"LOGIN kim {PASSWORD}"), WRONG)


if __name__ == "__main__":
    unittest.main()

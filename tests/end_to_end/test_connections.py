"""The PROXY protocol, and the limits on connections."""

import socket
import struct
import unittest

from rig.users import PASSWORD
from support.store import StoreTest

LOGIN = f"LOGIN kim {PASSWORD}"
PROXIES = '[imap]\nproxy_networks = ["127.0.0.0/8"]\n'


def beginning_with(header):
    return {"prepare": lambda connected: connected.sendall(header) or connected}


def line_from(address):
    return beginning_with(f"PROXY TCP4 {address} 192.0.2.9 1024 143\r\n".encode())


class Connections(StoreTest):
    def serve_with(self, settings):
        self.configure_embedded(settings)
        self.add_user("kim")
        return self.serve()

    def test_a_client_behind_a_proxy_is_remote_and_needs_tls_there(self):
        server = self.serve_with(PROXIES)
        client = server.imap(**line_from("192.0.2.1"))
        self.assertIn("LOGINDISABLED", client.greeting)
        for command in [LOGIN, "AUTHENTICATE PLAIN"]:
            self.assertEqual(client.refusal(command), "NO PRIVACYREQUIRED")
        block = socket.inet_aton("192.0.2.7") * 2 + struct.pack("!HHBHBI", 1024, 993, 0x20, 5, 1, 0)
        client = server.imap(**beginning_with(b"\r\n\r\n\0\r\nQUIT\n\x21\x11" + struct.pack("!H", len(block)) + block))
        self.assertEqual(client.refusal("LOGIN kim wrong"), "NO AUTHENTICATIONFAILED")
        self.assertIn("192.0.2.7:1024", server.log())
        self.assertRaises(ConnectionResetError, server.imap, **beginning_with(b"t NOOP\r\n"))

    def test_a_proxy_header_from_elsewhere_counts_for_nothing(self):
        client = self.serve_with('[imap]\nproxy_networks = "192.0.2.0/24"').imap(**line_from("192.0.2.1"))
        self.assertRegex(client.read(), "^PROXY BAD")

    def test_connections_are_limited_for_each_user_and_address(self):
        server = self.serve_with(PROXIES + "allow_remote_plaintext = true\n[limits]\nconnections_per_user = 2\nconnections_per_address = 3")
        *first, third, fourth = [server.imap(**line_from("192.0.2.1")) for _ in range(4)]
        self.assertRegex(fourth.greeting, r"^\* BYE \[LIMIT\]")
        self.assertRegex(server.imap(**line_from("192.0.2.2")).greeting, r"^\* OK")
        self.assertEqual([client.refusal(LOGIN) for client in [*first, third]], ["OK", "OK", "NO LIMIT"])
        first[0].ok("UNAUTHENTICATE")
        third.ok(LOGIN)

    def test_silence_ends_a_session(self):
        server = self.serve_with("[limits]\nlogin_seconds = 2\nidle_seconds = 1")
        stranger, user = server.imap(), server.imap("kim")
        user.send("t IDLE\r\n")
        for client in [stranger, user]:
            self.assertEqual(client.wait_for("BYE"), "* BYE Idle for too long")

    def test_a_command_past_its_limit_is_refused_and_one_below_is_not(self):
        server = self.serve_with("")
        server.imap().ok("ID (" + " ".join(f'"{i:030}" "{"x" * 1024}"' for i in range(30)) + ")")
        self.assertEqual(server.imap().refusal("LOGIN {50000}"), "BAD")
        stranger = server.imap()
        stranger.send("t LOGIN " + "x" * 42_000)
        self.assertRegex(stranger.read(), r"^\* BYE \[TOOBIG\]")
        user = server.imap("kim")
        user.append("INBOX", "A: b\r\n")
        user.ok("SELECT INBOX")
        user.ok("UID FETCH " + ",".join(map(str, range(1, 200_000, 2))) + " UID")
        self.assertEqual(user.refusal("STORE 1 FLAGS " + " ".join(f"k{i}" for i in range(65))), "NO LIMIT")

    def test_a_client_that_does_not_read_delays_nobody(self):
        self.add_user("kim")
        server = self.serve("--imap", "0", "--threads", "1")
        stalled = server.imap("kim")
        stalled.append("INBOX", "A: b\r\n\r\n" + "x" * (8 << 20))
        stalled.send("a SELECT INBOX\r\n" + "a FETCH 1 BODY[]\r\n" * 50)
        stalled.wait_for("FETCH")
        other = server.imap("kim")
        for command in ["SELECT INBOX", r"STORE 1 +FLAGS \Flagged", "APPEND INBOX {1+}\r\nx"]:
            other.ok(command)
        stalled.close()


if __name__ == "__main__":
    unittest.main()

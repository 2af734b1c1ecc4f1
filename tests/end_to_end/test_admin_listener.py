"""Who may use the admin listener, and what it tells of a server and a cluster."""

import base64
import json
import os
import re
import time
import unittest

from rig.checks import wait_until
from rig.users import PASSWORD
from support.admin import Admin, AdminTest
from support.ceph import OwnPoolsTest

LISTENERS = ("--imap", "0", "--lmtp", "0", "--admin", "0")
MAIL = b"Subject: x\r\n\r\n"


class Access(AdminTest):
    def statuses(self, admin, *requests, headers=None):
        return [admin.send(*it.split(), headers=headers)[0] for it in requests]

    def test_without_tokens_tcp_serves_only_health(self):
        server = self.serve(*LISTENERS)
        requests = ["GET /healthz", "HEAD /readyz", "GET /metrics", "GET /", "GET /v1/accounts"]
        self.assertEqual(self.statuses(Admin(server.addresses["admin"], "x" * 20), *requests), [200, 200, 404, 404, 404])
        self.assertEqual(self.statuses(Admin(self.data / "admin.socket"), *requests), [200] * 5)
        self.store = ["--server", str(server.addresses["admin"])]
        self.assertEqual(self.command("user", "list")[0], os.EX_NOPERM)

    def test_a_listener_that_is_given_a_path_needs_tokens_too(self):
        for path in (self.directory / "health", self.data / "admin.socket"):
            server = self.serve("--lmtp", "0", "--admin", path)
            self.assertEqual(self.statuses(Admin(path), "GET /healthz", "GET /v1/accounts"), [200, 404])
            server.stop()

    def test_each_role_gets_what_is_its_own(self):
        full, read = self.write_token("full"), self.write_token("read")
        self.configure_embedded('[admin]\ntoken_file = "full"\nread_token_file = "read"\n')
        self.add_user("kim")
        server = self.serve(*LISTENERS)
        port = server.addresses["admin"]
        requests = ["GET /healthz", "GET /metrics", "GET /", "GET /v1/accounts/kim/mailboxes", "GET /v1/accounts/kim/mailboxes/INBOX/messages", "POST /v1/accounts/kim/kick"]
        for token in (None, full[:-1], full + "0", "#"):
            self.assertEqual(self.statuses(Admin(port, token), *requests), [200] + [401] * 5)
        self.assertEqual(self.statuses(Admin(port, read), *requests), [200] * 4 + [403] * 2)
        self.assertEqual(self.statuses(Admin(port, full), *requests), [200] * 6)
        as_browser = {"Authorization": "Basic " + base64.b64encode(f"anyone:{full}".encode()).decode()}
        self.assertEqual(self.statuses(Admin(port), *requests, headers=as_browser), [200] * 4 + [403] * 2)
        for method, path, operation in Admin(port, read).operations():
            refused = Admin(port, read).send(method, path.replace("{", "").replace("}", ""))[0] == 403
            self.assertEqual(refused, operation["x-role"] != "read", path)
            self.assertTrue(refused or method == "GET", path)

        self.store = ["--server", str(port), "--token-file", self.directory / "full"]
        self.assertEqual(self.command("user", "list"), (0, "kim\n", ""))
        (self.directory / "full").write_bytes(b"\xef\xbb\xbf# The new one\r\n\r\n  " + b"n" * 16 + b" \r\n")
        self.assertEqual([self.statuses(Admin(port, it), "GET /metrics") for it in (full, "n" * 16)], [[401], [200]])
        (self.directory / "full").unlink()
        self.assertEqual(self.statuses(Admin(port, "n" * 16), "GET /metrics"), [503])
        self.assertNotIn(full, server.log())

    def test_what_is_not_http_is_refused(self):
        admin = Admin(self.serve(*LISTENERS).addresses["admin"])
        for request in (b"a LOGIN kim secret\r\n\r\n", b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 40_000):
            with admin.connect() as connection:
                connection.sendall(request)
                self.assertEqual(connection.recv(12), b"HTTP/1.1 400")

    def test_config_check_names_what_would_stop_a_server(self):
        (self.directory / "short").write_text("secret\n")
        (self.directory / "wide").write_text("x" * 20, encoding="utf-16")
        self.write_token("good")
        for text, cause in [
            ('[admin]\ntoken_file = "short"', "line 1: a token is 16 or more"),
            ('[admin]\ntoken_file = "wide"', "UTF-16"),
            ('[admin]\nread_token_file = "none"', "the tokens cannot be read"),
            ('[admin]\ntoken = "x"', "unknown key"),
            ('[auth]\npasswd_file = "none"', "none"),
            ('[tls]\ncertificate = "good"', "good"),
            ("[imap]\nlisten_tls = 993", "needs a certificate"),
            ('[submission]\nrelay = 25\nuser = "kim"', "a password file"),
        ]:
            self.configure_embedded(text)
            status, _, complaint = self.command("config", "check")
            self.assertEqual((status, cause in complaint), (os.EX_CONFIG, True), complaint)
        self.configure_embedded('[admin]\ntoken_file = "good"')
        file, self.store = self.store[1], []
        self.assertEqual((self.command("config", "check", file), self.data.exists()), ((0, "ok\n", ""), False))


class Draining(AdminTest):
    def test_a_server_is_unready_first_and_serves_until_the_drain_ends(self):
        self.configure_embedded("[admin]\ndrain_seconds = 3600\n")
        self.add_user("kim")
        server = self.serve(*LISTENERS)
        admin = Admin(server.addresses["admin"])
        self.assertEqual(admin.send("GET", "/readyz")[:2], (200, b"ready\n"))
        server.process.terminate()
        wait_until(lambda: admin.send("GET", "/readyz")[:2] == (503, b"draining\n"))
        self.assertEqual((admin.send("GET", "/healthz")[0], server.lmtp().deliver(MAIL, "kim")), (200, ["250 2.0.0"]))
        client = server.imap("kim")
        server.stop()  # A second signal cuts it short.
        self.assertEqual(client.read(), "* BYE Shutting down")


class Sessions(AdminTest):
    def test_a_login_that_is_held_up_does_not_outlast_a_new_password_and_a_kick(self):
        self.add_user("kim")
        server = self.serve()
        admin, client = self.admin_of(server), server.imap()
        for _ in range(4):
            client.ask("LOGIN kim wrong")
        client.send(f"t LOGIN kim {PASSWORD}\r\n")
        time.sleep(0.5)
        admin.ok("PUT", "/v1/accounts/kim/password", {"password": "new"})
        admin.ok("POST", "/v1/accounts/kim/kick")
        client.answer()
        time.sleep(1.1)
        self.assertNotEqual(client.refusal("SELECT INBOX"), "OK READ-WRITE")
        server.imap().ok("LOGIN kim new")

    def test_who_does_not_take_another_server_at_the_same_path_for_its_own(self):
        flags = ("--lmtp", "0", "--admin-socket", self.directory / "socket")
        self.serve(*flags).kill()
        own, self.store = self.store, ["--data", self.directory / "other"]
        self.serve(*flags)
        self.store = own
        status, _, complaint = self.command("session", "who")
        self.assertEqual((status, "cannot be asked" in complaint), (os.EX_UNAVAILABLE, True))

    def test_refused_mail_does_not_count_as_delivered(self):
        self.configure_embedded("[admin]\ninterval_seconds = 1\n")
        self.command("user", "quota", self.add_user("kim"), "--messages", "1")
        server = self.serve()
        mta, admin = server.lmtp(), self.admin_of(server)
        self.assertEqual([mta.deliver(MAIL, "kim")[0][0] == "2" for _ in range(3)], [True, False, False])
        row = re.search(r"\(this one\).*?</tr>", admin.send("GET", "/")[1].decode())[0]
        self.assertEqual(re.findall(r">(\d+)<", row)[-1], "1")


class OnCeph(AdminTest, OwnPoolsTest):
    def setUp(self):
        super().setUp()
        self.configure_own_pool("[admin]\ninterval_seconds = 1\n[jobs]\nscrub_interval_seconds = 2\npoll_seconds = 1\n")
        self.add_user("kim")
        self.servers = [self.serve(), self.serve()]
        self.admins = [self.admin_of(it) for it in self.servers]

    def total(self, name):
        return sum(it.metrics()[name] for it in self.admins)

    def test_a_running_cluster_lists_no_pool(self):
        first, second = self.admins
        for server in self.servers:
            self.assertEqual(server.lmtp().deliver(MAIL, "kim"), ["250 2.0.0"])
            client = server.imap("kim")
            for command in ("SELECT INBOX", "SEARCH TEXT x", "STORE 1 +FLAGS (a)"):
                client.ok(command)
        first.ok("POST", "/v1/accounts", {"name": "lee", "password": "x"})
        first.ok("POST", "/v1/accounts/lee/uploads", MAIL)
        first.ok("POST", "/v1/accounts/lee/submissions?from=&to=a@example.org&hold_for=900", MAIL)
        wait_until(lambda: second.metrics().get("queue_entries submissions"))
        self.assertEqual([it["name"] for it in second.ok("GET", "/v1/accounts?prefix=lee")["accounts"]], ["lee"])
        second.ok("DELETE", "/v1/accounts/lee")
        wait_until(lambda: first.ok("GET", "/v1/jobs?state=done"))
        for path in ("/", "/v1/accounts", "/v1/submissions", "/v1/learning", "/v1/queues", "/v1/cluster"):
            self.assertEqual(second.send("GET", path)[0], 200)

        names = ["pool_listings_total", "deliveries_total saved", "delivery_seconds_count", "imap_command_seconds_count SELECT", "imap_sessions"]
        self.assertEqual([self.total(it) for it in names], [0, 2, 2, 2, 2])
        self.assertGreater(self.total("object_operations_total write"), 10)
        self.assertEqual(self.total("system_placement index_pool"), 2)
        first.ok("POST", "/v1/queues/jobs/rebuild")
        self.assertGreater(self.total("pool_listings_total"), 0)

    def test_who_and_kick_reach_every_server(self):
        idling, resting = (it.imap("kim") for it in self.servers)
        idling.send("t IDLE\r\n")
        idling.wait_for(r"^\+")
        self.assertEqual(len({it["server"] for it in json.loads(self.command("session", "who", "kim", "--json")[1])}), 2)
        self.assertEqual(self.command("session", "kick", "kim"), (0, "", ""))
        for client in [idling, resting]:
            client.wait_for("BYE An administrator")
        self.servers[0].imap("kim").ok("NOOP")

    def test_a_server_needs_no_temporary_directory(self):
        self.assertIn("no_admin_socket", self.serve(wrapper=["env", "TMPDIR=/dev/null"]).log())
        self.assertEqual(len(self.admins[0].ok("GET", "/v1/cluster")["servers"]), 3)

    def test_a_server_that_stops_leaves_the_register_and_a_killed_one_stays(self):
        def registered():
            return {it["socket"]: it["id"] for it in json.loads(self.command("cluster", "servers", "--json")[1])["servers"]}

        stopped, killed = (it.address for it in self.admins)
        self.assertEqual(set(registered()), {stopped, killed})
        self.servers[0].stop()
        self.servers[1].kill()
        os.unlink(killed)
        os.rmdir(os.path.dirname(killed))
        self.assertEqual((set(registered()), os.path.exists(os.path.dirname(stopped))), ({killed}, False))
        self.assertIn("cannot be asked", self.command("session", "who")[2])
        self.assertEqual((self.command("cluster", "forget", registered()[killed])[0], registered()), (0, {}))


if __name__ == "__main__":
    unittest.main()

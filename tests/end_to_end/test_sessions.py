"""Sessions that last: they end when they must, stay alive when they may, and cost the others little."""

import re
import resource
import socket
import time
import unittest
from contextlib import suppress
from pathlib import Path

from rig.checks import wait_until
from rig.users import PASSWORD, write_users
from support.store import StoreTest

LETTER = "Subject: hello\r\n\r\n"
BULKY = LETTER + ("x" * 98 + "\r\n") * 1000


def read_to_end(client, end=b"\0"):
    received = bytearray()
    with suppress(ConnectionResetError):
        while end not in received[-200:] and (more := client.file.read1(1 << 20)):
            received += more
    return bytes(received)


class SessionsTest(StoreTest):
    def setUp(self):
        super().setUp()
        self.kim, self.lee = self.prepare()
        self.server = self.serve()

    def prepare(self):
        return self.add_user("kim"), self.add_user("lee")

    def stall_in_shared_inbox(self):
        self.owner = self.server.imap(self.kim)
        self.owner.append("INBOX", *[BULKY] * 500)
        self.owner.ok(f"SETACL INBOX {self.lee} lr")
        reader = self.server.imap(self.lee)
        reader.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
        reader.ok(f"SELECT #shared/{self.kim}/INBOX")
        reader.send("t FETCH 1:* BODY.PEEK[]\r\n")
        reader.wait_for("FETCH")
        return reader


class Kicks:
    def test_a_kick_ends_a_stalled_a_silent_and_an_idle_session(self):
        stalled, silent, idle = self.stall_in_shared_inbox(), self.server.imap(self.lee), self.server.imap(self.lee)
        idle.send("t IDLE\r\n")
        idle.wait_for(r"^\+")
        self.program().ok("api", "kick", f"name={self.lee}")
        for client in [silent, idle]:
            self.assertEqual(client.wait_for("BYE"), "* BYE An administrator has ended the session")
        self.assertLess(read_to_end(stalled).count(b" FETCH ("), 250)
        self.owner.ok("NOOP")


class OnCeph(Kicks, SessionsTest):
    def prepare(self):
        self.use_ceph()
        return self.add_user(), self.add_user()


class Embedded(Kicks, SessionsTest):
    def test_a_long_fetch_sees_a_revocation(self):
        reader = self.stall_in_shared_inbox()
        self.owner.ok("DELETEACL INBOX lee")
        time.sleep(0.1)
        received = read_to_end(reader, b"\r\nt ")
        self.assertIn(b"\r\nt NO [NONEXISTENT]", received)
        self.assertLess(received.count(b" FETCH ("), 250)

    def test_a_new_password_ends_the_sessions(self):
        client = self.server.imap("kim")
        self.assertEqual(self.command("user", "passwd", "kim", stdin=b"another\n")[0], 0)
        self.assertEqual(client.wait_for("BYE"), "* BYE An administrator has ended the session")

    def test_a_slow_append_sees_a_revocation(self):
        owner, writer = self.server.imap("kim"), self.server.imap("lee")
        owner.ok("SETACL INBOX lee lri")
        writer.send(f"t APPEND #shared/kim/INBOX {{{len(LETTER)}}}\r\n")
        writer.wait_for(r"^\+")
        owner.ok("SETACL INBOX lee lr")
        writer.send(LETTER + "\r\n")
        self.assertRegex(writer.answer()[-1], r"^NO \[NOPERM\]")
        self.assertEqual(owner.select("INBOX"), 0)

    def test_vanished_comes_before_any_fetch(self):
        client, other = self.server.imap("kim"), self.server.imap("kim")
        other.append("INBOX", LETTER, LETTER)
        other.run("SELECT INBOX", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE")
        client.run("ENABLE QRESYNC", "SELECT INBOX")
        other.ok("STORE 1 +FLAGS (\\Seen)")
        lines = client.ask("UID FETCH 1:* FLAGS (CHANGEDSINCE 1 VANISHED)")
        self.assertEqual(lines[0], "* VANISHED (EARLIER) 1")
        self.assertIn("\\Seen", lines[1])

    def test_a_description_far_larger_than_its_message_is_whole(self):
        part = "--x\r\n\r\nFrom: " + ",".join(f"a{it}@b" for it in range(5000)) + "\r\n\r\n\r\n"
        client = self.server.imap("kim")
        client.append("INBOX", "Content-Type: multipart/digest; boundary=x\r\n\r\n" + part * 8 + "--x--\r\n", LETTER)
        client.ok("SELECT INBOX")
        answer = client.ask_raw("FETCH 1:2 (UID ENVELOPE BODYSTRUCTURE BODY.PEEK[HEADER])")
        self.assertEqual(re.findall(rb'\(NIL NIL "a(\d+)" "b"\)', answer), [b"%d" % it for it in range(5000)] * 3 * 8)
        self.assertEqual(answer.count(b"("), answer.count(b")"))
        self.assertRegex(answer[-1000:], rb'(?s)"digest" .*\) BODY\[HEADER\] .*\* 2 FETCH \(UID 2 ENVELOPE \(NIL "hello"')

    def test_notify_tells_each_kind_of_change_by_the_log(self):
        client, lmtp = self.server.imap("kim"), self.server.lmtp()
        client.run(*(f"CREATE folder{it}" for it in range(200)))
        client.ok("NOTIFY SET (personal (MessageNew MessageExpunge MailboxName SubscriptionChange))")
        other = self.server.imap("kim")
        for change, news in [(lambda: lmtp.deliver(LETTER.encode(), "kim"), r"STATUS INBOX \(MESSAGES 1 "),
                             (lambda: other.ok("RENAME folder1 moved"), "moved .*OLDNAME"),
                             (lambda: other.append("moved", LETTER), r"STATUS moved \(MESSAGES 1 "),
                             (lambda: other.ok("SUBSCRIBE moved"), "Subscribed.* moved"),
                             (lambda: other.ok("DELETE folder2"), "NonExistent.* folder2")]:
            change()
            client.wait_for(news)


class Limits(StoreTest):
    def serve_many(self, count, settings="", wrapper=()):
        self.users = [f"user{it}" for it in range(count)]
        write_users(self.directory / "users", self.users)
        self.configure(f'threads = 2\nembedded.directory = "data"\nauth.passwd_file = "users"\n{settings}')
        return self.serve(wrapper=wrapper)

    def idle(self, client):
        client.send("s SELECT INBOX\r\nt IDLE\r\n")
        client.wait_for(r"^\+")
        return client

    def test_idle_breaks_its_silence(self):
        client = self.idle(self.serve_many(1, "imap.keepalive_seconds = 1").imap("user0"))
        self.assertEqual([client.read(), client.read()], ["* OK Still here"] * 2)
        client.send("DONE\r\n")
        self.assertEqual(client.answer()[-1], "OK Done")

    def test_users_in_idle_take_no_mappings_of_their_own(self):
        server = self.serve_many(500)
        maps = Path(f"/proc/{server.process.pid}/maps")
        before = len(maps.read_text().splitlines())
        for user in self.users:
            self.idle(server.imap(user))
        # Before Linux 6.13 the first stacks have a guard page each, which splits their mapping.
        release = tuple(map(int, re.findall(r"\d+", Path("/proc/sys/kernel/osrelease").read_text())[:2]))
        self.assertLess(len(maps.read_text().splitlines()) - before, 200 if release >= (6, 13) else 200 + 2 * 600)

    def assert_refuses_and_lives(self, server):
        clients = []
        with suppress(ConnectionResetError):
            while "OK" in (client := server.imap()).greeting:
                clients.append(client)
        self.assertGreater(len(clients), 100)
        clients[0].ok(f"LOGIN user0 {PASSWORD}")
        clients[0].append("INBOX", LETTER)
        return clients

    def test_the_memory_budget_refuses_connections_and_lets_a_long_fetch_finish(self):
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
        clients = self.assert_refuses_and_lives(self.serve_many(1, f"limits.memory_bytes = {64 << 20}"))
        self.assertEqual(len(clients), 48 * 1024 // 24)
        clients[0].append("INBOX", *[BULKY] * 100)
        clients[0].ok("SELECT INBOX")
        self.assertEqual(clients[0].ask_raw("FETCH 2:* (ENVELOPE BODY.PEEK[])").count(BULKY.encode()), 100)

    def test_imap_leaves_descriptors_for_deliveries(self):
        server = self.serve_many(1, wrapper=["prlimit", "--nofile=400"])
        clients = self.assert_refuses_and_lives(server)
        self.assertEqual(server.lmtp().deliver(LETTER.encode(), "user0"), ["250 2.0.0"])
        clients[-1].close()
        wait_until(lambda: "OK" in server.imap().greeting, server.log)

    def test_connections_are_refused_before_the_address_space_runs_out(self):
        server = self.serve_many(1)
        server.imap("user0").append("INBOX", LETTER)
        used = int(re.findall(r"VmSize:\s+(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[0]) << 10
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (used + (512 << 20),) * 2)
        self.assert_refuses_and_lives(server)
        self.assertIn("no memory is left", server.log())


if __name__ == "__main__":
    unittest.main()

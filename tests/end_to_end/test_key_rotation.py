"""A server takes up a new cephx key while it runs."""

import json
import secrets
import signal
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor

from rig.checks import wait_until
from support.ceph import OwnPoolsTest
from support.messages import without_trace


def letter(number):
    return b"Subject: %d\r\n\r\n" % number


class KeyRotation(OwnPoolsTest):
    def setUp(self):
        super().setUp()
        self.pool, self.client_id = self.create_pool("keys"), "mail-" + secrets.token_hex(4)
        self.entity = "client." + self.client_id
        self.first_key = self.make_key("first")
        self.cluster.ceph("auth", "import", "-i", self.first_key)

    def make_key(self, name):
        file = self.directory / name
        caps = ["--cap", "mon", "allow r", "--cap", "osd", f"allow rwx pool={self.pool}"]
        self.cluster.run("ceph-authtool", "-C", file, "-g", "-n", self.entity, *caps)
        return file

    def serve_with_own_keyring(self, name):
        """Returns the server, and the file that it has its key from."""
        keyring, conf = self.directory / f"{name}.{self.entity}.keyring", self.directory / f"{name}.conf"
        keyring.write_bytes(self.first_key.read_bytes())
        conf.write_text(f"{self.cluster.conf.read_text()}\n[{self.entity}]\nkeyring = {self.directory}/{name}.$name.keyring\n")
        self.configure(
            f'[ceph]\nconf = "{conf}"\nuser = "{self.client_id}"\nindex_pool = "{self.pool}"\ndata_pool = "{self.pool}"\n'
        )
        return self.serve("--imap", "0", "--lmtp", "0", "--threads", "2"), keyring

    def connections(self):
        sessions = json.loads(self.cluster.ceph("tell", "mon.a", "sessions"))
        addresses = (it["socket_addr"] for it in sessions if it["entity_name"] == self.entity)
        return {f"{it['addr']}/{it['nonce']}" for it in addresses}

    def test_the_key_rotates_under_load(self):
        server, keyring = self.serve_with_own_keyring("rotated")
        self.add_user("kim")
        self.add_user("lee")
        forgotten, _ = self.serve_with_own_keyring("forgotten")
        self.assertEqual(forgotten.lmtp().deliver(letter(0), "lee"), ["250 2.0.0"])
        with_old_key = self.connections()
        self.assertEqual(len(with_old_key), 2)
        idler = server.imap("lee")
        idler.ok("SELECT INBOX")
        idler.send("t IDLE\r\n")
        idler.wait_for(r"^\+")

        sent, done = [], threading.Event()

        def deliver(client):
            while not done.wait(0.01):
                self.assertEqual(client.deliver(letter(len(sent)), "kim"), ["250 2.0.0"])
                sent.append(letter(len(sent)))

        def read(client):
            while not done.wait(0.05):
                client.ok("SELECT INBOX")
                client.ok("UID FETCH * BODY.PEEK[]")

        with ThreadPoolExecutor() as threads:
            load = [threads.submit(deliver, server.lmtp()), threads.submit(read, server.imap("kim"))]

            def let_mail_flow():
                count = len(sent) + 5
                wait_until(lambda: len(sent) > count or any(it.done() for it in load))

            try:
                # The file comes first, so for a while the new key does not work.
                second_key = self.make_key("second")
                keyring.write_bytes(second_key.read_bytes())
                wait_until(lambda: "event=ceph_connection_kept" in server.log())
                let_mail_flow()
                self.cluster.ceph("auth", "import", "-i", second_key)
                wait_until(lambda: 'event=ceph_reconnected reason="files_changed"' in server.log())
                let_mail_flow()
                # Tickets outlast their key by an hour. This ends them now.
                for address in with_old_key:
                    self.cluster.ceph("osd", "blocklist", "add", address)
                wait_until(lambda: forgotten.lmtp().deliver(letter(0), "nobody")[0].startswith("4"))
                wait_until(lambda: 'event=ceph_connection_kept reason="blocklisted"' in forgotten.log())
                self.assertRegex(forgotten.lmtp().deliver(letter(0), "lee")[0], "^4")
                let_mail_flow()
            finally:
                done.set()
        for it in load:
            it.result()
        self.assertEqual([without_trace(it) for it in server.messages("kim")], sent)
        self.assertNotIn('reason="blocklisted"', server.log())

        # Sooner than the poll behind the watch would tell.
        idler.socket.settimeout(10)
        self.assertEqual(server.lmtp().deliver(letter(1), "lee"), ["250 2.0.0"])
        idler.wait_for(r"^\* 2 EXISTS")

    def test_a_hangup_and_a_blocklisting_each_bring_a_new_connection(self):
        server, _ = self.serve_with_own_keyring("server")
        self.add_user("kim")
        (first,) = self.connections()
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: 'event=ceph_reconnected reason="requested"' in server.log())
        (second,) = self.connections() - {first}
        self.cluster.ceph("osd", "blocklist", "add", second)
        wait_until(lambda: server.lmtp().deliver(letter(0), "kim") and 'reconnected reason="blocklisted"' in server.log())
        self.assertEqual(server.lmtp().deliver(letter(1), "kim"), ["250 2.0.0"])

    def test_a_key_that_may_only_read_does_not_replace_a_connection(self):
        server, _ = self.serve_with_own_keyring("server")
        self.cluster.ceph("auth", "caps", self.entity, "mon", "allow r", "osd", f"allow r pool={self.pool}")
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: 'reason="requested"' in server.log())
        self.assertIn("event=ceph_connection_kept", server.log())


if __name__ == "__main__":
    unittest.main()

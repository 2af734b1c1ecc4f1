"""Ceph pools that are unfit, or that vanish under a running server."""

import secrets
import shlex
import unittest

from rig.admin import AdminClient
from rig.checks import wait_until
from support.ceph import OwnPoolsTest
from support.recipes import recipe

LETTER = b"Subject: hello\r\n\r\n"


class Pools(OwnPoolsTest):
    def use_pools(self, index, data):
        self.configure(f'[ceph]\nconf = "{self.cluster.conf}"\nindex_pool = "{index}"\ndata_pool = "{data}"\n')

    def serve_and_delete(self, role):
        pools = {it: self.create_pool(it) for it in ("index", "data")}
        self.use_pools(**pools)
        self.add_user("kim")
        server = self.serve("--imap", "0", "--lmtp", "0", "--admin", "0")
        self.assertEqual(server.lmtp().deliver(LETTER, "kim"), ["250 2.0.0"])
        client = server.imap("kim")
        client.ok("SELECT INBOX")
        self.cluster.ceph("osd", "pool", "rm", pools[role], pools[role], "--yes-i-really-really-mean-it")
        wait_until(lambda: AdminClient(server.addresses["admin"]).send("GET", "/readyz")[0] == 503)
        self.assertIn("has been deleted", server.log())
        return server, client

    def test_no_mail_bounces_when_the_index_pool_is_deleted(self):
        server, client = self.serve_and_delete("index")
        self.assertEqual(server.lmtp().deliver(LETTER, "kim"), ["451 4.3.0"])
        self.assertRegex(client.ask("STATUS INBOX (MESSAGES)")[-1], r"^NO \[UNAVAILABLE\]")

    def test_no_mail_counts_as_damaged_when_the_data_pool_is_deleted(self):
        server, client = self.serve_and_delete("data")
        self.assertEqual(server.lmtp().deliver(LETTER, "kim"), ["451 4.3.0"])
        self.assertRegex(client.ask("FETCH 1 BODY.PEEK[]")[-1], r"^NO \[UNAVAILABLE\]")

    def test_the_manuals_cephx_user_can_do_all_work_and_reach_no_other_pool(self):
        index, data = (self.create_pool(it) for it in ("index", "data"))
        user, keyring = "mail-" + secrets.token_hex(4), self.directory / "keyring"
        command = recipe("A cephx user").replace("\\\n", "").replace("mail-index", index).replace("mail-data", data)
        command = command.replace("/etc/ceph/ceph.client.mail.keyring", str(keyring)).replace("client.mail", "client." + user)
        self.cluster.ceph(*shlex.split(command.splitlines()[0])[1:])
        conf = self.directory / "ceph.conf"
        conf.write_text(f"{self.cluster.conf.read_text()}\n[client.{user}]\nkeyring = {keyring}\n")
        settings = f'[ceph]\nconf = "{conf}"\nuser = "{user}"\nindex_pool = "{{}}"\ndata_pool = "{data}"\n'
        self.configure(settings.format(index))
        self.ok("domain", "add", "example.org")
        self.add_user("kim")
        server = self.serve("--imap", "0", "--lmtp", "0", "--admin", "0")
        idler = server.imap("kim")
        idler.select("INBOX")
        idler.send("t IDLE\r\n")
        idler.wait_for(r"^\+")
        self.assertEqual(server.lmtp().deliver(LETTER, "kim"), ["250 2.0.0"])
        idler.wait_for(r"^\* 1 EXISTS")
        for arguments in [("index", "update", "kim"), ("scrub", "--repair", "--sweep"), ("job", "run", "scrub", "kim"),
                          ("backup", self.directory / "backup"), ("system", "status"), ("user", "purge", "kim")]:
            self.ok(*arguments)
        self.assertNotIn("level=warning", server.log())
        self.configure(settings.format("mail-index"))
        self.assertRegex(self.command("user", "list")[2], "not permitted")

    def test_an_erasure_coded_index_pool_is_refused_also_with_overwrites(self):
        pool = self.create_pool("overwrites", "erasure", "mail")
        self.cluster.ceph("osd", "pool", "set", pool, "allow_ec_overwrites", "true")
        self.use_pools(pool, "mail-data")
        status, _, complaint = self.command("user", "list")
        self.assertEqual(status, 78)
        self.assertIn(f"'{pool}' is erasure coded", complaint)


if __name__ == "__main__":
    unittest.main()

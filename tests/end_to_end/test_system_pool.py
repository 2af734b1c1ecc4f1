"""The system pool and its commands, on Ceph."""

import os
import signal
import unittest

from rig.checks import TIMEOUT
from rig.users import PASSWORD
from support.ceph import OwnPoolsTest
from support.messages import without_trace
from support.store import StoreTest

LETTER = b"Subject: moved\r\n\r\nstill here\r\n"
SERVE = ("serve", "--lmtp", "0")


class Embedded(StoreTest):
    def test_it_has_no_system_pool(self):
        for arguments in [("system", "status"), ("--system-pool", "fast", "user", "list")]:
            status, _, complaint = self.command(*arguments)
            self.assertEqual(status, os.EX_USAGE)
            self.assertIn("only a store on Ceph has a system pool", complaint)
        self.configure_embedded('[ceph]\nsystem_pool = "fast"\n')
        self.assertEqual(self.command("user", "list")[0], os.EX_CONFIG)


class OnCeph(OwnPoolsTest):
    def setUp(self):
        super().setUp()
        self.index, self.fast = self.create_pool("index"), self.create_pool("system")
        self.data_pool = self.index
        self.use(None)

    def use(self, system_pool, index_pool=None):
        index_pool = index_pool or self.index
        self.configure(
            f'[ceph]\nconf = "{self.cluster.conf}"\nindex_pool = "{index_pool}"\ndata_pool = "{self.data_pool}"\n'
            + (f'system_pool = "{system_pool}"\n' if system_pool else "")
            + "[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"
        )

    def system(self, *arguments, status=0):
        return self.command_json("--system-pool", self.fast, "system", *arguments, status=status)

    def assert_refused(self, status, cause, *arguments):
        found, output, complaint = self.command(*arguments)
        self.assertEqual((found, output), (status, ""), complaint)
        self.assertIn(cause, complaint)

    def system_spaces(self, pool):
        return {line.split("\t")[0] for line in self.cluster.rados(pool, "--all", "ls").splitlines() if line.startswith("~")}

    def test_a_new_store_gets_its_pool_and_no_other_configuration_is_let_in(self):
        self.use(self.fast)
        self.assert_refused(os.EX_CONFIG, "run `system init`", *SERVE)
        for _ in range(2):
            self.assertEqual(self.system("init")["live"], {"system_pool": self.fast, "generation": 1})
        self.add_user("kim")
        self.assertEqual(self.system_spaces(self.index), {"~placement"})
        self.assertEqual(self.system_spaces(self.fast), {"~placement", "~accounts@1", "~admin@1"})
        self.assertEqual(self.cluster.rados(self.fast, "-N", "~admin@1", "ls"), "servers\n")  # It keeps 0.1.0 out.

        other = self.create_pool("other")
        for system_pool in (None, other):
            self.use(system_pool)
            self.assert_refused(os.EX_CONFIG, f"uses the system pool '{self.fast}'", *SERVE)
        self.assertEqual(self.command("deliver", "kim", stdin=LETTER)[0], os.EX_TEMPFAIL)
        self.use(self.fast, index_pool=other)
        self.assert_refused(os.EX_CONFIG, "belongs to the store with the index pool", "system", "init")
        self.use(self.create_pool("coded", "erasure", "mail"), index_pool=other)
        self.assert_refused(os.EX_CONFIG, "is erasure coded", "system", "init")
        self.use(self.index)
        self.assert_refused(os.EX_CONFIG, "must not be the index pool", "system", "init")

        # Pools go by their ids: a new name is the same pool, and a new pool under the old name is not.
        self.cluster.ceph("osd", "pool", "rename", self.fast, self.fast + "-renamed")
        self.cluster.ceph("osd", "pool", "rename", other, self.fast)
        self.use(self.fast)
        self.assert_refused(os.EX_CONFIG, "uses the system pool", "user", "list")
        self.use(self.fast + "-renamed")
        self.assertEqual(self.command("user", "list"), (0, "kim\n", ""))

    def test_the_state_moves_and_moves_back(self):
        self.data_pool = self.create_pool("data")  # A sweep needs the two apart.
        self.use(None)
        self.add_user("kim")
        jobs = [self.command_json("job", "run", "scrub", "kim")["id"]]
        paused = self.serve()
        client = paused.lmtp()
        self.assertEqual(client.deliver(LETTER, "kim"), ["250 2.0.0"])
        self.assertEqual(self.system_spaces(self.index), {"~accounts", "~admin"})
        self.assert_refused(os.EX_CANTCREAT, "not new", "--system-pool", self.fast, "system", "init")

        # This server is paused during the move, and must not bounce mail for a user that it cannot know.
        paused.process.send_signal(signal.SIGSTOP)
        self.addCleanup(paused.process.send_signal, signal.SIGCONT)
        moved = self.system("migrate")
        self.assertEqual((moved["live"]["system_pool"], moved["quarantine"]["generation"]), (self.fast, 0))
        verified = self.system("verify")
        self.assertEqual(verified["copy"]["found"], moved["arrived"])
        self.assertGreater(moved["arrived"]["objects"], 3)
        self.use(self.fast)
        self.add_user("lee")
        client.send("RSET\r\nMAIL FROM:<a@example.org>\r\nRCPT TO:<lee>\r\n")
        paused.process.send_signal(signal.SIGCONT)
        self.assertIn("4", [line[:1].decode() for line in client.file])
        self.assertEqual(paused.process.wait(TIMEOUT), os.EX_CONFIG)
        self.assertIn("event=system_placement_lost", paused.log())

        server = self.serve()
        self.assertEqual(server.lmtp().deliver(LETTER, "kim", "lee"), ["250 2.0.0"] * 2)
        jobs.append(self.command_json("job", "run", "scrub", "lee")["id"])
        server.stop()
        self.assertIn(f"~admin/kv.job/{jobs[1]}", self.system("verify", status=os.EX_DATAERR)["differences"])
        self.assertEqual(self.command("job", "rebuild")[0], 0)
        self.assertEqual(self.command_json("scrub", "--sweep", "--repair", "--grace", "0")["left_wrong"], 0)
        self.assertTrue(self.system("verify", "--source-only")["source"]["matches"])
        self.assert_refused(os.EX_CONFIG, "use `system revert`", "system", "abort")

        self.assertEqual(self.system("revert")["live"], {"system_pool": None, "generation": 2})
        self.assert_refused(os.EX_CONFIG, "does not use the system pool", *SERVE)
        self.assert_refused(os.EX_TEMPFAIL, "the quarantine is kept", "system", "cleanup")
        self.assertGreater(self.system("cleanup", "--grace", "0")["removed"], 6)
        self.assertEqual(self.system_spaces(self.fast), {"~placement"})
        self.assertEqual(self.system_spaces(self.index), {"~placement", "~sweep", "~accounts@2", "~admin@2"})
        self.use(None)
        self.assertEqual({job["id"]: job["state"] for job in self.command_json("job", "list")}, dict.fromkeys(jobs, "done"))
        server = self.serve()
        for user, count in [("kim", 2), ("lee", 1)]:
            self.assertEqual([without_trace(it) for it in server.messages(user)], [LETTER] * count)

    def test_an_unfinished_move_is_aborted_or_finished(self):
        self.add_user("kim")
        self.assertEqual(self.system("migrate", "--copy-only")["moving_to"]["generation"], 1)
        self.assert_refused(os.EX_TEMPFAIL, "is moving to", *SERVE)
        self.assertFalse(self.system("status", status=os.EX_TEMPFAIL)["usable"])
        self.assertEqual(self.command_json("system", "abort"), {"live": {"system_pool": None, "generation": 0}})
        self.add_user("lee")

        # A copy that has been damaged is found, and made again.
        self.system("migrate", "--copy-only")
        self.cluster.rados(self.fast, "-N", "~accounts@2", "rm", "ix.accounts")
        self.assertEqual(self.system("verify", status=os.EX_DATAERR)["differences"], ["~accounts/ix.accounts"])
        self.assertEqual(self.system("migrate")["live"]["generation"], 3)
        self.use(self.fast)
        self.assertEqual(self.command("user", "list"), (0, "kim\nlee\n", ""))

        # Without its mark the pool may have lost anything, so the quarantine must stay.
        self.cluster.rados(self.fast, "-N", "~placement", "rm", "mark")
        for arguments in [SERVE, ("system", "revert"), ("system", "cleanup", "--grace", "0")]:
            self.assert_refused(os.EX_CONFIG, "has no mark", *arguments)
        self.assertEqual(self.system("recover")["live"], {"system_pool": self.fast, "generation": 3})
        self.assertEqual(self.command("user", "list"), (0, "kim\nlee\n", ""))

    def lose_the_system_pool(self):
        """Kim is in the backup with one of her two messages. Lee is newer, and has one."""
        self.data_pool = self.create_pool("data")
        self.use(self.fast)
        self.system("init")
        self.assertEqual(self.command("deliver", self.add_user("kim"), stdin=LETTER)[0], 0)
        self.command_json("backup", self.directory / "backups")
        for user in ["kim", self.add_user("lee")]:
            self.assertEqual(self.command("deliver", user, stdin=LETTER)[0], 0)
        self.assertEqual(self.system("recover")["live"], {"system_pool": self.fast, "generation": 1})  # It is sound.
        self.cluster.ceph("osd", "pool", "rm", self.fast, self.fast, "--yes-i-really-really-mean-it")
        self.use(None)
        self.assert_refused(os.EX_CONFIG, "system pool", *SERVE)
        self.assertEqual(self.command_json("system", "recover")["live"], {"system_pool": None, "generation": 2})
        self.assertEqual(self.command("deliver", "kim", stdin=LETTER)[0], os.EX_TEMPFAIL)
        self.assertEqual(self.command("scrub")[0], os.EX_DATAERR)

    def assert_recovered(self, without_password):
        findings = self.command_json("scrub", "--sweep", status=os.EX_DATAERR)["findings"]
        self.assertEqual([(it["kind"], it["account"]) for it in findings],
                         [("lost_password", it) for it in without_password])
        server = self.serve()
        self.assertEqual(server.lmtp().deliver(LETTER, "kim", "lee", "max"), ["250 2.0.0", "250 2.0.0", "550 5.1.1"])
        for user in without_password:
            self.assertEqual(server.imap().refusal(f"LOGIN {user} {PASSWORD}"), "NO UNAVAILABLE")
            self.assertEqual(self.command("user", "passwd", user, stdin=PASSWORD.encode() + b"\n")[0], 0)
        self.assertEqual(self.command("scrub", "--sweep")[:2], (0, "0 found, 0 left wrong\n"))
        for user, count in [("kim", 3), ("lee", 2)]:
            self.assertEqual([it[-len(LETTER) :] for it in server.messages(user)], [LETTER] * count)

    def test_a_lost_pool_is_rebuilt_by_a_sweep(self):
        self.lose_the_system_pool()
        self.command_json("scrub", "--repair", "--sweep", "--grace", "0", status=os.EX_DATAERR)
        self.assert_recovered(without_password=["kim", "lee"])

    def test_a_lost_pool_is_rebuilt_by_a_restore_and_moves_to_a_new_one(self):
        self.lose_the_system_pool()
        self.assertEqual(self.command_json("restore", self.directory / "backups")["copied"], 0)
        self.fast = self.create_pool("system")
        self.assertEqual(self.system("migrate")["live"], {"system_pool": self.fast, "generation": 3})
        self.use(self.fast)
        self.assert_recovered(without_password=["lee"])


if __name__ == "__main__":
    unittest.main()

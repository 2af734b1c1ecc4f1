"""Chunks move from LMDB to files, and only an environment that is known to be spent is deleted."""

import json
import os
import re
import unittest

from rig.checks import wait_until
from support.chunks import MOST_BYTES, ChunkTest, addressed, files_in, random_chunks, write_environment
from support.messages import without_trace


class Migration(ChunkTest):
    def setUp(self):
        super().setUp()
        self.old = random_chunks(12, 20_000)
        write_environment(self.chunks.environment, self.old)
        self.data_file = self.chunks.environment / "data.mdb"
        self.written = self.data_file.read_bytes()
        self.aside = self.data / "chunks.mdb.retired.1"

    def assert_untouched(self, environment):
        self.assertTrue((environment / "data.mdb").read_bytes() == self.written)

    def test_an_environment_of_another_program_opens_and_migrates_once(self):
        store = self.chunks
        store.assert_holds(self.old)
        self.assertEqual(store.status("engine", "chunks", "only_in_lmdb"), ("lmdb", 12, 12))
        report = store.json("migrate")
        self.assertEqual((report["migration"], report["chunks_copied"], report["bytes_copied"]), ("finished", 12, 240_000))
        self.assertGreaterEqual(report["bytes_returned"], len(self.written))
        store.assert_migrated(self.old)
        self.assertEqual(store.status("engine", "in_files", "lmdb_bytes"), ("files", 12, 0))
        self.assertEqual(store.ok("migrate"), b"0 bytes came back from LMDB; 0 chunks of 0 bytes were copied into files\n")

    def test_a_removed_chunk_stays_removed(self):
        in_lmdb, in_both, *kept = self.old
        self.chunks.put({in_both: self.old[in_both]})
        self.chunks.ok("rm", in_lmdb, in_both)
        self.chunks.ok("migrate")
        self.chunks.assert_migrated({address: self.old[address] for address in kept})

    def test_a_put_on_the_bridge_never_grows_the_environment(self):
        for address in list(self.old)[:6]:  # Leaves free pages, for some rollback copies but not for all.
            self.chunks.ok("rm", address)
            del self.old[address]
        size = self.data_file.stat().st_size
        new = random_chunks(20, 10_000) | random_chunks(1, 1 << 20)
        self.chunks.put(new)
        self.assertEqual(self.data_file.stat().st_size, size)
        self.assertEqual(self.chunks.status("engine", "in_files", "only_in_lmdb"), ("both", 21, 6))
        self.chunks.assert_holds(self.old | new)

    def test_a_file_that_rots_before_retirement_is_written_again(self):
        self.chunks.put(self.old)
        self.chunks.rot(min(self.old))
        self.chunks.ok("migrate")
        self.chunks.assert_migrated(self.old)

    def test_switches_pause_copying_and_hold_back_retirement(self):
        for switch, in_files in (("copy", 0), ("retire", 12)):
            self.chunks.configure(f"chunks.migration.{switch} = false")
            self.chunks.refuses(os.EX_CONFIG, f"by chunks.migration.{switch}", "migrate")
            self.assertEqual(self.chunks.status("in_files"), in_files)
            self.assert_untouched(self.chunks.environment)
        self.chunks.configure()
        self.assertEqual(self.chunks.json("migrate")["chunks_copied"], 0)
        self.chunks.assert_migrated(self.old)

    def test_a_killed_migration_resumes(self):
        migration = self.chunks.start_migration("--bytes-per-second", "1K")
        wait_until(lambda: any(self.data.glob("chunks/*/*")))
        migration.kill()
        migration.wait()
        left = self.chunks.status("only_in_lmdb")
        self.assertIn(left, range(1, 12))
        self.chunks.assert_holds(self.old)
        self.assertEqual(self.chunks.json("migrate")["chunks_copied"], left)
        self.chunks.assert_migrated(self.old)

    def test_a_linked_environment_is_copied_but_never_retired(self):
        target = self.chunks.environment.rename(self.directory / "elsewhere")
        self.chunks.environment.symlink_to(target)
        for _ in range(2):
            self.chunks.refuses(os.EX_CANTCREAT, "behind a symbolic link", "migrate")
        self.assertEqual((self.chunks.environments(), self.chunks.environment.readlink()), (["chunks.mdb"], target))
        self.assertCountEqual(os.listdir(target), ["data.mdb", "lock.mdb"])
        self.assert_untouched(target)
        self.chunks.environment.unlink()
        self.chunks.assert_migrated(self.old)

    def test_behind_a_mark_that_cannot_be_read_nothing_is_opened_or_deleted(self):
        (self.chunks.environment / "RETIRED").symlink_to("RETIRED")
        (self.chunks.environment / "lock.mdb").unlink()  # Opening would make it again.
        for place in (self.chunks.environment, self.aside):
            self.chunks.environment.rename(place)
            for command in (("get", min(self.old)), ("rm", min(self.old)), ("ls",), ("migrate",)):
                self.chunks.refuses(os.EX_UNAVAILABLE, f"{place}/RETIRED", *command)
            self.assertCountEqual(os.listdir(place), ["RETIRED", "data.mdb"])
            self.assert_untouched(place)

    def test_an_unmarked_environment_is_restored(self):
        self.chunks.environment.rename(self.aside)
        self.chunks.assert_holds(self.old)
        self.assertEqual(self.chunks.environments(), ["chunks.mdb"])
        self.chunks.ok("migrate")
        self.chunks.assert_migrated(self.old)

    def test_an_unmarked_environment_beside_a_live_one_is_left_alone(self):
        self.chunks.environment.rename(self.aside)
        live = random_chunks(3)
        write_environment(self.chunks.environment, live)
        self.chunks.refuses(os.EX_CANTCREAT, f"{self.aside} was never retired", "migrate")
        self.assertIn(f"warning: {self.aside} was never retired", self.chunks.ok("status").decode())
        self.chunks.assert_holds(live)
        self.assert_untouched(self.aside)

    def assert_damage_is_named_and_kept(self, damaged):
        self.written = damaged
        self.data_file.write_bytes(damaged)
        status, output, complaint = self.chunks.program.run("migrate")
        self.assertIn(status, (os.EX_UNAVAILABLE, os.EX_IOERR), (output, complaint))
        self.assertRegex(complaint, f"{self.chunks.environment} are out of reach|data.mdb.* cut short")
        self.assert_untouched(self.chunks.environment)

    def test_garbage_is_named_and_kept(self):
        self.assert_damage_is_named_and_kept(b"garbage!" * 8192)

    def test_a_truncated_environment_is_named_and_kept(self):
        for length in (len(self.written) // 2, 8192, 100):
            self.assert_damage_is_named_and_kept(self.written[:length])

    def test_an_environment_truncated_to_nothing_does_not_pass_for_an_empty_one(self):
        self.assert_damage_is_named_and_kept(b"")

    def test_a_damaged_key_stops_the_migration(self):
        key = bytes.fromhex(min(self.old))
        self.data_file.write_bytes(self.written.replace(key, b"\xff\xff" + key[2:]))
        self.chunks.refuses(os.EX_DATAERR, "out of order", "migrate")
        self.assertTrue(self.data_file.exists())

    def assert_files_are_served_beside(self, damaged, status, cause):
        new = random_chunks(1)
        self.chunks.put(new)
        self.data_file.write_bytes(damaged)
        server = self.chunks.serve()
        wait_until(lambda: self.chunks.json("status", status=status)["migration"] == "retrying", server.log)
        self.assertEqual(self.chunks.ok("get", *new), *new.values())
        self.chunks.refuses(status, cause, "get", min(self.old))

    def test_files_are_served_beside_garbage(self):
        self.assert_files_are_served_beside(b"garbage!" * 8192, os.EX_UNAVAILABLE, "out of reach")

    def test_files_are_served_beside_a_truncated_environment(self):
        self.assert_files_are_served_beside(self.written[:8192], os.EX_IOERR, "chunks.mdb/data.mdb has been cut short")


class UnusableRecords(ChunkTest):
    def test_they_are_counted_named_and_kept(self):
        good = addressed([b"", b"plain", os.urandom(MOST_BYTES)])
        ((oversized, too_much),) = random_chunks(1, MOST_BYTES + 1).items()
        short, long, rotten = "abcd", "ef" * 33, "12" * 32
        write_environment(self.chunks.environment, good | {short: b"s", long: b"l", oversized: too_much, rotten: b"r"})
        wanted = [(short, "malformed"), (long, "malformed"), (oversized, "oversized"), (rotten, "rotten")]
        for report in (self.chunks.json("verify", status=os.EX_DATAERR), self.chunks.json("migrate")):
            self.assertEqual(report["unusable"]["count"], 4)
            self.assertCountEqual(re.findall(r"the record (\w+) is (\w+)", json.dumps(report["unusable"])), wanted)
        self.chunks.assert_migrated(good)
        kept = {f"record-{short}": b"s", f"record-{long}": b"l", f"record-{oversized}": too_much, rotten: b"r"}
        self.assertTrue(files_in(self.chunks.quarantine) == kept, os.listdir(self.chunks.quarantine))
        self.chunks.refuses(os.EX_DATAERR, "chunks.quarantine", "get", rotten)


class MailStore(ChunkTest):
    def setUp(self):
        super().setUp()
        self.configure_embedded('[chunks]\nengine = "lmdb"')
        self.add_user("kim")
        self.mail = []
        server = self.serve()
        for size in (2000, 300_000) * 4:
            self.deliver(server, size)
        self.assert_mail(server)
        server.stop()
        engine, in_files, in_lmdb = self.chunks.status("engine", "in_files", "only_in_lmdb")
        self.assertEqual((engine, in_files), ("lmdb", 0))
        self.assertGreaterEqual(in_lmdb, 4)

    def deliver(self, server, size):
        self.mail.append(b"Subject: %d\r\n\r\n%s\r\n" % (len(self.mail), os.urandom(size // 2).hex().encode()))
        self.assertEqual(server.lmtp().deliver(self.mail[-1], "kim"), ["250 2.0.0"])

    def assert_mail(self, server):
        self.assertTrue(list(map(without_trace, server.messages("kim"))) == self.mail)

    def assert_sound_on_files(self, server):
        self.deliver(server, 300_000)
        self.assertEqual((self.chunks.status("engine"), self.chunks.environments()), ("files", []))
        server.stop()
        status, output, complaint = self.command("scrub")
        self.assertEqual(status, 0, output + complaint)
        self.assert_mail(self.serve())

    def test_the_server_migrates_by_itself_while_mail_comes_and_goes(self):
        self.configure_embedded("[chunks.migration]\nretention_seconds = 0\nbytes_per_second = 1_000_000")
        server = self.serve()

        def is_finished_under_traffic():
            self.deliver(server, 2000 if len(self.mail) % 8 else 300_000)
            self.assert_mail(server)
            return self.chunks.status("migration") == "finished"

        wait_until(is_finished_under_traffic, server.log, pause=0.1)
        self.assertIn("chunk_space_returned", server.log())
        self.assert_sound_on_files(server)

    def test_migrate_cuts_short_the_retention_of_a_running_server(self):
        self.configure_embedded("")
        server = self.serve()
        wait_until(lambda: self.chunks.status("migration") == "retaining", server.log)
        self.assertEqual(self.chunks.status("engine", "only_in_lmdb"), ("both", 0))
        self.assertGreater(self.chunks.json("migrate")["bytes_returned"], 1_200_000)
        self.assert_sound_on_files(server)

    def test_migrate_moves_a_running_server_off_lmdb_for_good(self):
        server = self.serve()
        wait_until(lambda: self.chunks.status("migration") == "on_lmdb", server.log)
        self.assertGreaterEqual(self.chunks.json("migrate")["chunks_copied"], 4)
        self.assert_sound_on_files(server)
        self.assertEqual(self.chunks.environments(), [])


if __name__ == "__main__":
    unittest.main()

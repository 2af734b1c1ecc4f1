"""What each earlier version has stored still opens whole, and takes new mail."""

import json
import unittest

from support.fixtures import FIXTURES, KIM, SETTINGS, FixtureTest
from support.messages import letter


def without_later_fields(seen, recorded):
    """Of a JSON answer, to which a later version may add."""
    if isinstance(seen, dict) and isinstance(recorded, dict):
        return {name: without_later_fields(seen[name], recorded[name]) for name in seen if name in recorded}
    if isinstance(seen, list) and isinstance(recorded, list) and len(seen) == len(recorded):
        return list(map(without_later_fields, seen, recorded))
    return seen


class Opens:
    def unpack(self, name):
        self.tar("--no-same-owner", "-xf", self.folder / f"{name}.tar.xz")
        return json.loads((self.folder / f"{name}.json").read_text())

    def assert_sound(self):
        self.assertEqual(self.succeed("scrub", "--sweep"), "0 found, 0 left wrong\n")

    def assert_whole_and_alive(self, record):
        self.assert_sound()
        self.start()
        self.assertEqual(self.read_what_backups_hold(), record["mail"])
        self.assertEqual(without_later_fields(self.read_the_rest(), record["rest"]), record["rest"])

        [upload] = record["rest"][KIM + "/uploads"]
        uid = self.api.ok("POST", f"{KIM}/uploads/{upload['id']}/messages", {"mailbox": "INBOX"})["uid"]
        self.assertEqual(uid, record["mail"]["kim"]["folders"]["INBOX"]["uid_next"])
        self.assertEqual(self.server.messages("kim")[-1], letter(90))
        for command in ["SELECT INBOX", "STORE 1:* +FLAGS (\\Deleted)", "EXPUNGE"]:
            self.client.ok(command)
        self.succeed("index", "update", "kim")
        self.assertEqual(self.read_what_backups_hold()["kim"]["folders"]["Work/2024"],
                         record["mail"]["kim"]["folders"]["Work/2024"])
        self.server.stop()
        self.succeed("scrub", "--repair", "--sweep")

    def test_the_embedded_store(self):
        self.configure_embedded(SETTINGS)
        self.assert_whole_and_alive(self.unpack("embedded"))

    def test_the_ceph_pool(self):
        record = self.unpack("ceph")
        self.use_pool()
        self.cluster.rados(self.pool, "import", self.directory / "pool")
        self.assert_whole_and_alive(record)

    def test_the_index(self):
        record = self.unpack("index")
        self.assertEqual(without_later_fields(self.read_index(), record), record)

    def test_the_backup(self):
        record, repository = self.unpack("backup"), self.directory / "backups"
        self.configure_embedded(SETTINGS)
        self.succeed("backup", repository, "--verify")
        self.succeed("restore", repository)
        self.succeed("index", "update", "kim")
        self.assert_sound()
        self.start()
        seen = self.read_what_backups_hold()
        for user in ["kim", "lee"]:
            for name, folder in seen[user]["folders"].items():
                uid_next = record[user]["folders"][name]["uid_next"]
                self.assertGreaterEqual(folder["uid_next"], uid_next + 2**20)  # A restore leaves a gap.
                folder["uid_next"] = uid_next
        self.assertEqual(seen, record)
        for flags in [[], ["--prune", "--keep", "1"], ["--verify"]]:
            self.succeed("backup", repository, *flags)


def load_tests(loader, suite, _pattern):
    for folder in sorted(FIXTURES.iterdir()):
        suite.addTests(loader.loadTestsFromTestCase(type(f"Version {folder.name}", (Opens, FixtureTest), {"folder": folder})))
    assert suite.countTestCases() > 0
    return suite


if __name__ == "__main__":
    unittest.main()

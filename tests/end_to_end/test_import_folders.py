"""Folders and subscriptions that change between two imports, on either side."""

import os
import shutil
import unittest

from support.imports import FileTest, mbox_of
from support.messages import letter


class ChangingFolders(FileTest):
    def setUp(self):
        super().setUp()
        for number, name in enumerate(["", ".Plans", ".Plans.Sub", ".Spent"]):
            self.add_folder(name, number)
        self.write({"subscriptions": b"Plans\nSpent\n", "new/.keep": b""})
        self.run_import(self.source)
        self.client = self.server.imap("kim")

    def add_folder(self, name, number):
        self.write({f"./{name}/cur/{number}.x:2,": letter(number), f"./{name}/dovecot-uidlist": b"3 V%d\n5 :%d.x\n" % (2_000_000_000 + number, number)})

    def rename(self, old, new):
        (self.source / old).rename(self.source / new)

    def notes(self, *flags, **options):
        return {it["place"]: it["text"] for it in self.run_import(self.source, *flags, **options)["remarks"]}

    def follow(self, **counts):
        self.assert_counts(self.run_import(self.source, "--expunge"), **counts)
        self.assert_counts(self.run_import(self.source, "--expunge"))
        self.run_import(self.source, "--verify")

    def test_a_renamed_one_keeps_its_uids_and_what_was_changed_here(self):
        for command in ["SELECT Plans", "STORE 1 FLAGS (mine)", "CREATE Plans/Mine"]:
            self.client.ok(command)
        before = self.ours().folders
        self.rename(".Plans", ".Done")
        self.rename(".Plans.Sub", ".Plans.Sub.Deeper")
        self.assert_counts(self.run_import(self.source), unchanged=4)
        before |= {"Done": before.pop("Plans"), "Plans/Sub/Deeper": before.pop("Plans/Sub")}
        self.assertEqual(self.ours().folders, before)
        (self.source / ".Done/cur/1.x:2,").unlink()
        self.follow(expunged=1)

    def test_names_that_pass_from_one_folder_to_the_next(self):
        self.rename(".Spent", ".Older")
        self.rename(".Plans", ".Spent")
        self.add_folder(".Plans", 9)
        self.follow(copied=1)
        self.assertEqual(self.bodies(), {"INBOX": [letter(0)], "Plans": [letter(9)], "Plans/Sub": [letter(2)], "Spent": [letter(1)], "Older": [letter(3)]})

    def test_a_new_folder_in_the_place_of_a_renamed_one_takes_none_of_its_mail(self):
        self.client.ok("RENAME Spent Kept")
        self.rename(".Spent", ".Older")
        self.follow()
        self.client.ok("RENAME Kept Spent")
        self.add_folder(".Spent", 9)
        for _ in range(2):
            self.try_import(self.source, "--expunge")
            self.assertCountEqual(sum(self.bodies().values(), []), [letter(it) for it in (0, 1, 2, 3, 9)])

    def test_a_deleted_one_stays_while_another_is_out_of_reach(self):
        before = self.ours()
        for name in (".Plans", ".Spent"):
            shutil.rmtree(self.source / name)
        (self.source / ".Plans").mkdir()
        self.assertIn("unmounted", self.notes("--expunge", status=os.EX_DATAERR)["Spent"])
        self.assertEqual(self.ours(), before)

    def test_mail_that_a_new_uidvalidity_may_bring_back_is_named(self):
        for command in ["SELECT Spent", "STORE 1 FLAGS (\\Deleted)", "EXPUNGE"]:
            self.client.ok(command)
        self.rename(".Spent/cur/3.x:2,", ".Spent/cur/again.x:2,")
        self.write({".Spent/dovecot-uidlist": b"3 V2100000000\n1 :again.x\n"})
        remarks = self.run_import(self.source, status=os.EX_DATAERR)["remarks"]
        self.assertIn("may come back", " ".join(it["text"] for it in remarks))

    def test_one_without_uids_is_known_by_its_messages(self):
        self.write({"Notes": mbox_of(letter(5), letter(6)), "Other": mbox_of(letter(7))})
        self.run_import(self.source)
        self.rename("Notes", "Ideas")
        (self.source / "Other").unlink()
        self.write({"Fresh": mbox_of(letter(8))})
        self.follow(copied=1, expunged=1)
        self.assertEqual({"Notes", "Ideas", "Other", "Fresh"} & set(self.ours().folders), {"Ideas", "Fresh"})

    def test_a_name_that_was_given_here_stays(self):
        for command in ["RENAME Spent Kept", "RENAME Plans/Sub Mine"]:
            self.client.ok(command)
        shutil.rmtree(self.source / ".Spent")
        self.rename(".Plans.Sub", ".Theirs")
        self.follow()
        self.assertEqual(set(self.bodies()), {"INBOX", "Plans", "Kept", "Mine"})

    def test_a_deleted_one_goes_with_expunge_but_for_mail_of_its_own(self):
        self.client.append("Plans", letter(9))
        for name in (".Plans", ".Spent"):
            shutil.rmtree(self.source / name)
        self.assertIn("--expunge", self.notes()["Spent"])
        self.assertEqual(self.ours().count(), 5)
        self.follow(expunged=2)
        self.assertEqual(self.bodies(), {"INBOX": [letter(0)], "Plans": [letter(9)], "Plans/Sub": [letter(2)]})
        self.assertNotIn("Spent", self.ours().folders)
        self.add_folder(".Spent", 3)
        self.assertEqual(self.run_import(self.source, status=os.EX_DATAERR)["copied"], 1)  # With new UIDs.

    def test_one_that_may_be_out_of_reach_stays(self):
        before = self.ours()
        shutil.rmtree(self.source / ".Spent")
        for make, undo, cause in [(lambda it: it.mkdir(), os.rmdir, "unmounted"), (lambda it: it.symlink_to("nowhere"), os.unlink, "link"),
                                  (lambda it: it.write_bytes(b"\1"), os.unlink, "still there")]:
            make(self.source / ".Spent")
            self.assertIn(cause, self.notes("--expunge", status=os.EX_DATAERR)["Spent"])
            undo(self.source / ".Spent")
        self.write({".Plans/cur/moved.x:2,": b""})
        self.assertIn("could not be read whole", self.notes("--expunge", status=os.EX_DATAERR)["Spent"])
        self.assertEqual(self.ours(), before)

    def test_a_new_name_waits_while_the_old_one_is_in_doubt(self):
        self.rename(".Spent", ".Older")
        (self.source / ".Spent").mkdir()
        self.assertIn("seems to be Spent", self.notes(status=os.EX_DATAERR)[f"{self.source}/.Older"])
        (self.source / ".Spent").rmdir()
        self.follow()

    def test_one_whose_files_are_all_garbled_stays(self):
        self.write({"Saved/1": letter(7)})
        self.run_import(self.source)
        self.write({"Saved/1": bytes(100)})
        self.assertIn("still has files", self.notes("--expunge", status=os.EX_DATAERR)["Saved"])
        self.assertEqual(self.bodies()["Saved"], [letter(7)])

    def test_another_source_takes_no_folder_away(self):
        self.write({"../other/.Theirs/cur/7.x:2,": letter(7)})
        self.assert_counts(self.run_import(self.directory / "other", "--expunge"), copied=1)
        self.assertIn("leaves it alone", self.notes("--expunge")["Theirs"])
        self.follow()
        self.assertEqual((self.ours().count(), self.ours().subscriptions), (5, {"Plans", "Spent"}))

    def test_one_that_was_deleted_here_stays_so_and_its_new_mail_is_named(self):
        self.client.ok("DELETE Spent")
        self.assertEqual(self.command("scrub", "--repair")[0], 0)
        self.assertIn("--bring-back", self.notes()["Spent"])
        self.write({".Spent/new/8.x": letter(8)})
        self.assertIn("never imported", self.notes(status=os.EX_DATAERR)["Spent"])
        self.assertNotIn("Spent", self.ours().folders)
        self.try_import(self.source, "--bring-back")
        self.assertEqual(self.bodies()["Spent"], [letter(3), letter(8)])

    def test_subscriptions_follow_but_for_those_changed_here(self):
        for command in ["UNSUBSCRIBE Plans", "SUBSCRIBE INBOX"]:
            self.client.ok(command)
        self.write({"subscriptions": b"Plans\nPlans.Sub\n"})
        self.assertIn("--expunge", self.notes()["the subscription Spent"])
        self.assertEqual(self.ours().subscriptions, {"INBOX", "Plans/Sub", "Spent"})
        self.run_import(self.source, "--expunge")
        self.assertEqual(self.ours().subscriptions, {"INBOX", "Plans/Sub"})
        self.run_import(self.source, "--bring-back")
        self.assertEqual(self.ours().subscriptions, {"INBOX", "Plans", "Plans/Sub"})

    def test_wildcards_stay_in_a_name(self):
        self.add_folder(".50% off*", 9)
        self.follow(copied=1)
        self.assertEqual(self.bodies()["50% off*"], [letter(9)])


if __name__ == "__main__":
    unittest.main()

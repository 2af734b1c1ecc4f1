"""IDLE and NOTIFY, between two servers on Ceph."""

import unittest

from support.store import StoreTest

LETTER = b"Subject: rain\r\n\r\nsnow\r\n"


class News(StoreTest):
    def setUp(self):
        super().setUp()
        self.use_ceph()
        self.user = self.add_user()
        self.there = self.serve()
        self.writer = self.there.imap(self.user)
        self.watcher = self.serve().imap(self.user)

    def test_idle_tells_what_another_server_changes(self):
        self.writer.ok("CREATE A")
        for client in [self.writer, self.watcher]:
            client.ok("SELECT A")
        self.watcher.send("t IDLE\r\n")
        self.watcher.wait_for(r"^\+ ")
        self.writer.append("A", LETTER)
        self.watcher.wait_for(r"^\* 1 EXISTS")
        for command, news in [(r"STORE 1 +FLAGS \Deleted", r"^\* 1 FETCH .*Deleted"), ("EXPUNGE", r"^\* 1 EXPUNGE"),
                              ("DELETE A", r"^\* BYE The mailbox has been deleted")]:
            self.writer.ok(command)
            self.assertRegex(self.watcher.wait_for(" (FETCH|EXPUNGE|BYE)"), news)

    def test_notify_tells_of_other_mailboxes_too(self):
        self.watcher.ok("SELECT INBOX")
        self.watcher.ok("NOTIFY SET (SELECTED (MessageNew (ENVELOPE) MessageExpunge)) "
                        "(PERSONAL (MessageNew MessageExpunge MailboxName SubscriptionChange MailboxMetadataChange))")
        self.there.lmtp().deliver(LETTER, self.user)
        self.assertRegex(self.watcher.wait_for("FETCH"), r'^\* 1 FETCH \(UID 1 ENVELOPE \(NIL "rain"')
        for command, news in [("CREATE A", r'^\* LIST .* A$'), ("APPEND A {1+}\r\nx", r"^\* STATUS A \(MESSAGES 1 "),
                              ("SUBSCRIBE A", r"^\* LIST .*Subscribed\) . ?/. A"),
                              ('SETMETADATA A (/private/a "b")', r"^\* METADATA A /private/a"),
                              ("RENAME A B", r'B \("OLDNAME" \(A\)\)'), ("DELETE B", r"^\* LIST \(.NonExistent.* B$")]:
            self.writer.ok(command)
            self.assertRegex(self.watcher.wait_for(r"^(?!\* STATUS A \(MESSAGES 0)"), news)
        self.assertEqual(self.watcher.refusal("NOTIFY SET (PERSONAL (AnnotationChange))"), "NO BADEVENT")
        self.assertEqual(self.watcher.refusal("NOTIFY SET" + " (PERSONAL NONE)" * 65), "NO NOTIFICATIONOVERFLOW")

    def test_a_changed_password_counts_at_once_on_every_server(self):
        self.watcher.ok("UNAUTHENTICATE")
        self.command("user", "passwd", self.user, stdin=b"new\n")
        self.assertEqual(self.watcher.refusal(f"LOGIN {self.user} secret"), "NO AUTHENTICATIONFAILED")
        self.watcher.ok(f"LOGIN {self.user} new")


if __name__ == "__main__":
    unittest.main()

"""A whole site behind Postfix leaves Dovecot while mail arrives, and comes back."""

import os
import re
import shlex
import smtplib
import subprocess
import threading
import unittest
from collections import Counter
from unittest import mock

from rig.checks import TIMEOUT, wait_until
from rig.dovecot import OWNER, Dovecot, chown_for_dovecot
from rig.postfix import Postfix
from rig.program import PROGRAM
from rig.users import PASSWORD
from support.checksums import check_checksums
from support.mbsync import Mbsync
from support.old_site import AS_STORE_OWNER, STORE_OWNER, SiteTest, letter
from support.server import ServerUnderTest

KIM, OTHER_KIM, LEE, POP = "kim@a.example", "kim@b.example", "lee@a.example", "pop@c.example"
USERS = {KIM: "userdb_quota_rule=*:storage=50M:messages=9000", LEE: "userdb_acl_groups=staff", POP: "",
         OTHER_KIM: "userdb_mail=mdbox:~/mdbox userdb_zlib_save=gz"}
KEYWORDS = [f"word{it}" for it in range(30)]
SCRIPT = 'require "fileinto";\nif header :contains "subject" "Rechnung" { fileinto "Entwürfe/März"; }\n'
MARCH = '"Entw&APw-rfe/M&AOQ-rz"'
FOR_POSTFIX = """
pop3_uidl_format = %v.%u
service lmtp {{
  unix_listener QUEUE/private/dovecot-lmtp {{
    user = postfix
  }}
}}
"""


class WholeSite(SiteTest):
    def setUp(self):
        super().setUp()
        self.postfix = Postfix(self.directory / "postfix")
        self.postfix.configure("virtual_mailbox_domains = a.example b.example c.example\n"
                               "virtual_transport = lmtp:unix:private/dovecot-lmtp\n")
        self.enterContext(mock.patch.dict(os.environ, MAIL_CONFIG=str(self.postfix.directory / "etc")))
        self.start_site(USERS, FOR_POSTFIX.replace("QUEUE", str(self.postfix.directory / "queue")))
        self.enterContext(self.postfix)
        self.acknowledged = []
        self.fill()

    def fill(self):
        for user in KIM, OTHER_KIM:
            client = self.old_imap(user)
            client.run(f"CREATE {MARCH}", f"SUBSCRIBE {MARCH}", 'CREATE "&ZeVnLIqe-"')
            client.append("INBOX", *(letter(f"{user} {it}", 20_000) for it in range(40)))
            client.append(MARCH, letter("old"), letter("older"))
            client.run("LOGOUT")
            self.on_dovecot(user, "SELECT INBOX", f"STORE 2 +FLAGS (\\Seen {' '.join(KEYWORDS)})", "STORE 5:7 +FLAGS (\\Deleted)",
                            "EXPUNGE", 'SETMETADATA INBOX (/private/comment "mine")')
            self.put_old_script(user, "spare", "keep;\n")
            self.put_old_script(user, "main", SCRIPT)
        self.on_dovecot(KIM, "CREATE Team", f"SETACL Team {LEE} lrs", b"APPEND Team {6+}\r\n\r\nhi\r\n")
        (self.top / "public/dovecot-acl").write_text(f"user={KIM} lrwstipekxa\nanyone lrs\ngroup=staff lrsi\n")
        self.on_dovecot(KIM, "CREATE Public/News")
        self.save(KIM, "Public/News", letter("first"), letter("second"))
        self.on_dovecot(LEE, f"SUBSCRIBE Shared/{KIM}/Team", "SUBSCRIBE Public/News", "SELECT Public/News", "STORE 2 +FLAGS (\\Seen)")
        self.save(POP, "INBOX", letter("one"), letter("two"))

    def send(self, recipient, subject):
        with smtplib.SMTP("127.0.0.1", self.postfix.port, "client.invalid", timeout=TIMEOUT) as mta:
            mta.sendmail("ann@far.example", recipient, letter(subject))

    def keep_sending(self, stop):
        while not stop.wait(0.05):
            subject = f"live {len(self.acknowledged)}"
            recipient = [KIM, OTHER_KIM][len(self.acknowledged) % 2]
            self.send(recipient, subject)
            self.acknowledged.append((recipient, subject))

    def fetch_by_pop3(self, port):
        """Returns how many messages mpop downloads."""
        box = self.directory / "mpop"
        box.write_text("")
        subprocess.run(["mpop", "--host=127.0.0.1", f"--port={port}", f"--user={POP}", f"--passwordeval=echo {shlex.quote(PASSWORD)}", "--auth=user",
                        "--keep=on", f"--uidls-file={box}.uidls", f"--delivery=mbox,{box}", "--received-header=off", "-q"], check=True, timeout=TIMEOUT)
        return len(re.findall("^Subject:", box.read_text(), re.M))

    def kill_a_move(self):
        move = subprocess.Popen(self.program().command_line("migrate", "--dovecot", self.dovecot.file, "--rate=500K", "--jobs=1"),
                                stdout=subprocess.DEVNULL)
        self.addCleanup(move.kill)
        wait_until(lambda: KIM in self.command("user", "list")[1]
                   and self.command_json("user", "quota", KIM)["messages"]["used"] > 0)
        self.assertIsNone(move.poll())
        move.kill()
        move.wait()

    def switch_postfix(self, advice):
        commands = advice.split("== To change in Postfix ==\n")[1].split("\n\n")[0]
        self.assertIn("postconf -e 'virtual_transport=lmtp:unix:restante/lmtp'", commands)
        subprocess.run(["sh", "-ec", commands.replace("-o restante", f"-o {STORE_OWNER.pw_name}")], check=True)

    def subjects(self, server, user, mailbox="INBOX"):
        client = server.imap(user)
        client.run(f"EXAMINE {mailbox}", "UID FETCH 1:* (BODY.PEEK[HEADER.FIELDS (SUBJECT)])")
        return re.findall(r"Subject: (.*)\r", client.raw_answer().decode())

    def test_it_moves_and_nobody_notices(self):
        old = self.dovecot.addresses
        clients = {user: Mbsync(self, user) for user in (KIM, OTHER_KIM, LEE)}
        advice, _ = self.migrate("--dry-run")
        self.assertEqual(list(self.data.iterdir()), [])
        self.assertRegex(advice, rf"{OTHER_KIM}\t4 folders\t39 messages\t")
        self.configure(self.migrate("--print-config")[0])
        self.assertIn(self.store[1].read_text(), advice)

        stop = threading.Event()
        sender = threading.Thread(target=self.keep_sending, args=[stop])
        sender.start()
        self.addCleanup(sender.join)
        self.addCleanup(stop.set)
        waiting = ServerUnderTest(self, [*AS_STORE_OWNER, PROGRAM, "--data", self.data, "serve", "--imap", "0"])  # As the package starts one.
        self.kill_a_move()
        self.migrate()

        self.on_dovecot(KIM, "SELECT INBOX", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE", "STORE 3 +FLAGS (\\Flagged)")
        self.save(POP, "INBOX", letter("three"))
        self.assertEqual(self.fetch_by_pop3(old["pop3"]), 3)
        resuming = self.old_imap(KIM)
        status = resuming.ok("STATUS INBOX (UIDVALIDITY HIGHESTMODSEQ)")
        validity, modseq = (re.search(rf"{it} (\d+)", status)[1] for it in ("UIDVALIDITY", "HIGHESTMODSEQ"))
        self.on_dovecot(KIM, "SELECT INBOX", "UID STORE 9 +FLAGS (\\Deleted)", "EXPUNGE", "UID STORE 10 +FLAGS (\\Answered)")
        for user, client in clients.items():
            self.assertGreater(client.sync(old["imap"], user), 0)
        known = {user: set(client.files()) for user, client in clients.items()}
        self.dovecot.doveadm("stop")
        self.dovecot.process.wait(TIMEOUT)

        verdicts, errors = self.migrate("--final", "--verify")
        self.assertEqual(sorted(verdicts.splitlines()[:5]), [f"{it}\tsafe" for it in sorted(["#public", *USERS])], errors)
        self.switch_postfix(advice)
        waiting.stop()
        server = self.serve("--threads", "1")
        self.assertEqual((server.addresses["imap"], server.addresses["pop3"]), (old["imap"], old["pop3"]))
        self.postfix.control("reload")
        stop.set()
        sender.join()

        def arrived():
            self.postfix.control("flush")
            return Counter((user, it) for user in (KIM, OTHER_KIM) for it in self.subjects(server, user) if it.startswith("live"))

        sent = Counter(self.acknowledged)
        wait_until(lambda: not sent - arrived(), lambda: f"{sent - arrived()} are missing\n{self.postfix.log()}")
        # Stopped behind the end of a mail, Dovecot may have saved it without saying so. Postfix then sends it again.
        in_doubt = re.findall(r"relay=\S*dovecot-lmtp.* status=deferred .*end of data", self.postfix.log(), re.I)
        extra = arrived() - sent
        self.assertLessEqual(extra.total(), len(in_doubt), extra)
        self.assertLessEqual(set(extra), set(sent))
        self.assertEqual(self.fetch_by_pop3(old["pop3"]), 0)
        for user, client in clients.items():
            downloaded = client.sync(old["imap"], user)
            new = set(client.files()) - known[user]
            self.assertEqual((downloaded, known[user] - set(client.files())), (len(new), set()))
            had = {it.read_bytes().partition(b"Subject:")[2].splitlines()[0] for it in known[user] if b"Subject:" in it.read_bytes()}
            self.assertEqual([it for it in new if it.read_bytes().partition(b"Subject:")[2].splitlines()[0] in had], [])
        self.check_what_came_along(server, validity, modseq)
        self.check_the_way_back(server, clients)

    def check_what_came_along(self, server, validity, modseq):
        for user in KIM, OTHER_KIM:
            self.send(user, "Rechnung")
            wait_until(lambda: self.subjects(server, user, MARCH) == ["old", "older", "Rechnung"], self.postfix.log)
            client = server.imap(user)
            self.assertIn('"mine"', client.ok("GETMETADATA INBOX /private/comment"))
            self.assertRegex(client.ok('LIST "" Sent'), r"\\Sent")
            client.run("EXAMINE INBOX")
            self.assertLessEqual({"\\Seen", *KEYWORDS}, set(re.split(r"[ ()]", client.ok("UID FETCH 2 FLAGS"))))
            self.assertEqual(self.ok("sieve", "get", user, "spare"), "keep;\n")
        self.assertEqual([self.command_json("user", "quota", KIM)[it]["limit"] for it in ("bytes", "messages")], [50 << 20, 9000])
        self.assertEqual(self.command_json("user", "quota", LEE)["bytes"]["limit"], 1 << 30)
        kim = server.imap(KIM)
        kim.run("ENABLE QRESYNC")
        resumed = kim.ok(f"SELECT INBOX (QRESYNC ({validity} {modseq} 2:4,8:10))")
        self.assertRegex(resumed, r"VANISHED \(EARLIER\) 9\b")
        self.assertRegex(resumed, r"UID 10 .*\\Answered|\\Answered.*UID 10\b")
        self.check_shares(server.imap(LEE), server.imap(OTHER_KIM))
        for user, seen in (LEE, [2]), (POP, []):
            reader = server.imap(user)
            reader.run("SELECT Public/News", "SEARCH SEEN")
            self.assertEqual(reader.hits(), seen)

    def check_shares(self, lee, stranger):
        def rights(client, mailbox):
            return set(client.ok(f"MYRIGHTS {mailbox}").split()[-1])

        self.assertEqual(rights(lee, f"Shared/{KIM}/Team"), set("lrs"))
        self.assertEqual(stranger.refusal(f"EXAMINE Shared/{KIM}/Team")[:2], "NO")
        self.assertEqual((rights(lee, "Public/News"), rights(stranger, "Public/News")), (set("lrsi"), set("lrs")))
        subscribed = lee.ok('LSUB "" *')
        self.assertTrue(f"Shared/{KIM}/Team" in subscribed and "Public/News" in subscribed, subscribed)

    def check_the_way_back(self, server, clients):
        for user, client in clients.items():
            client.sync(server.addresses["imap"], user)
        top = self.directory / "back"
        top.mkdir()
        os.chown(top, STORE_OWNER.pw_uid, STORE_OWNER.pw_gid)
        status, _, errors = self.command("export", "--all", top / "site")
        self.assertEqual((status, errors.count("as a Maildir holds only 26")), (65, 8), errors)
        check_checksums(self, top / "site")
        chown_for_dovecot(top)
        settings = (top / "site/dovecot.conf").read_text().replace("/etc/dovecot/users", f"{top}/site/users")
        back = self.enterContext(Dovecot(top, f"ssl = no\n{settings}mail_uid = {OWNER.pw_uid}\nmail_gid = {OWNER.pw_gid}\n",
                                         ["imap", "pop3"], as_root=True))
        for user, client in clients.items():
            self.assertEqual(client.sync(back.addresses["imap"], user), 0)
        self.assertEqual(self.fetch_by_pop3(back.addresses["pop3"]), 0)
        self.check_shares(self.old_imap(LEE, back), self.old_imap(OTHER_KIM, back))
        self.assertEqual(sorted(back.doveadm("sieve", "list", "-u", KIM).split()), ["ACTIVE", "main", "spare"])
        self.assertIn("STORAGE", self.old_imap(KIM, back).ok("GETQUOTAROOT INBOX").split("51200")[0].rsplit("(")[-1])


if __name__ == "__main__":
    unittest.main()

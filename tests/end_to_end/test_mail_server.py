"""Restante, Postfix, rspamd and Roundcube together, set up from the code blocks of docs/mail-server.md."""

import email.utils
import os
import re
import shlex
import shutil
import smtplib
import ssl
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.dovecot import free_ports
from rig.postfix import Postfix
from rig.rspamd import Rspamd
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.filtering import KIM, FilterTest
from support.recipes import recipe
from support.roundcube import Webmail

PAGE = "mail-server.md"
ANN, FRIEND = "ann@far.example", "friend@far.example"
TEXT = "Shall we meet for lunch near the old station on Friday, before the afternoon train leaves for the coast?"
# XCLIENT lets a client on loopback count as another site's. Mail for other sites is logged as sent, and dropped.
OTHER_SITES = "smtpd_authorized_xclient_hosts = 127.0.0.1\ndefault_transport = discard\n"


def ordinary(subject, fields=""):
    return (f"{fields}From: Ann <{ANN}>\r\nTo: Kim <{KIM}>\r\nSubject: {subject}\r\nDate: {email.utils.formatdate()}\r\n"
            f"Message-ID: {email.utils.make_msgid(domain='far.example')}\r\nMIME-Version: 1.0\r\n"
            f"Content-Type: text/plain\r\n\r\n{TEXT}\r\n")


def spam(fields=""):
    """rspamd's own rules give it enough points for the mark, and too few for a refusal."""
    return (f"{fields}From: prizes@far.example\r\nTo: undisclosed-recipients:;\r\nMessage-ID: prize\r\n"
            "Subject: YOU HAVE WON THE FIRST PRIZE IN OUR LOTTERY\r\n\r\nSend us your account number.\r\n")


class MailServer(FilterTest):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        self.postfix, self.rspamd = Postfix(self.directory / "postfix"), Rspamd(self.directory / "rspamd")
        self.certificate = make_certificate(self.directory, "mail", "DNS:mail.example.org")
        self.ports = dict(zip([143, 993, 587, 4190], free_ports(4)))
        self.ports |= {25: self.postfix.port, 6379: self.rspamd.redis_port,
                       11332: self.rspamd.milter_port, 11334: self.rspamd.controller_port}
        self.start_rspamd()
        self.start_restante()
        self.start_postfix()
        self.client = self.server.imap(KIM)

    def block(self, heading, number=0, page=PAGE):
        """A code block of the manual, with our paths and ports, and on loopback."""
        text = re.sub(r"(?:127\.0\.0\.1|0\.0\.0\.0):(\d+)", lambda it: f"127.0.0.1:{self.ports[int(it[1])]}", recipe(heading, number, page))
        for theirs, ours in [("/var/lib/restante", self.data), ("/var/spool/postfix", self.postfix.directory / "queue"),
                             ("/etc/restante", self.directory), ("/etc/ssl/mail.example.org/fullchain.pem", self.certificate),
                             ("/etc/ssl/mail.example.org/key.pem", self.certificate.with_suffix(".key"))]:
            text = text.replace(theirs, str(ours))
        return text

    def start_rspamd(self):
        for number, name in enumerate(["milter_headers.conf", "classifier-bayes.conf"]):
            self.rspamd.configure(name, self.block("rspamd", number))
        self.enterContext(self.rspamd)

    def start_restante(self):
        sockets = self.postfix.directory / "queue/restante"
        sockets.mkdir()
        shutil.chown(sockets, group="postfix")
        os.chmod(sockets, 0o2750)
        (self.directory / "spam.sieve").write_text(self.block("Restante", 1))
        self.configure(self.block("Restante") + self.block("Postfix", page="recipes.md"))
        # The commands name the configuration themselves. serve() takes the place of systemctl.
        configuration, self.store = self.store, []
        for program, *arguments in (shlex.split(it, comments=True) for it in self.block("Start it").splitlines()):
            if program == "systemctl":
                self.server = self.serve(*configuration)
            else:
                status, output, errors = self.command(*arguments, stdin=f"{PASSWORD}\n".encode())
                self.assertEqual(status, 0, (arguments, output, errors))
        self.store = configuration

    def start_postfix(self):
        self.postfix.configure(self.block("Postfix", 2, "recipes.md") + self.block("Postfix") + OTHER_SITES)
        with (self.postfix.directory / "etc/master.cf").open("a") as master:
            master.write(re.sub("^submission", str(self.ports[587]), self.block("Postfix", 1)))
        self.enterContext(self.postfix)

    def logs(self):
        return self.postfix.log() + self.rspamd.log() + self.server.log()

    def send_from_outside(self, message, to=KIM):
        with smtplib.SMTP("127.0.0.1", self.postfix.port, "mx.far.example", TIMEOUT) as client:
            client.ehlo()
            self.assertEqual(client.docmd("XCLIENT ADDR=192.0.2.1 NAME=mx.far.example")[0], 220)
            client.ehlo()
            client.sendmail(ANN, to, message)

    def assert_filed(self, message, mailbox, marks, to=KIM):
        def counts():
            return {it: self.client.select(it) for it in ("INBOX", "Junk")}

        before = counts()
        self.send_from_outside(message, to)
        wait_until(lambda: counts() != before, self.logs)
        self.assertEqual(counts(), before | {mailbox: before[mailbox] + 1}, message[-1000:] + self.rspamd.log())
        self.assertEqual(self.stored(mailbox)[-1].get_all("X-Spam-Flag", []), marks)

    # One test, since the programs take longer to start than all the checks do.
    def test_the_recipe(self):
        self.check_filing()
        self.check_refusals()
        self.check_learning()
        self.check_roundcube()
        self.check_redirects_and_replies()
        self.check_mail_waits_for_rspamd()

    def check_filing(self):
        self.assert_filed(ordinary("Lunch"), "INBOX", [])
        self.assert_filed(ordinary("For the postmaster"), "INBOX", [], to="postmaster@example.org")
        self.assert_filed(spam(), "Junk", ["YES"])
        for names in ["X-Spam-Flag"], ["X-Spam-Flag", "x-spam-flag", "X-SPAM-FLAG"], ["X-Spam-Flag ", "X-Spam"]:
            self.assert_filed(ordinary("Forged", "".join(f"{it}: YES\r\n" for it in names)), "INBOX", [])
            self.assert_filed(spam("".join(f"{it}: NO\r\n" for it in names)), "Junk", ["YES"])
        # Sieve sees only the first 1 MiB of a header.
        self.assert_filed(spam(f"X-Padding: {'x' * 900}\r\n" * 1300), "Junk", ["YES"])

    def check_refusals(self):
        for recipient, code in ("nobody@example.org", 550), (FRIEND, 554):
            with self.assertRaises(smtplib.SMTPRecipientsRefused) as refusal:
                self.send_from_outside(ordinary("Refused"), recipient)
            self.assertEqual(refusal.exception.recipients[recipient][0], code)
        with smtplib.SMTP("127.0.0.1", self.ports[587], "client.invalid", TIMEOUT) as client:
            client.ehlo()
            self.assertEqual(client.mail(KIM)[0], 530)
            context = ssl.create_default_context(cafile=self.certificate)
            context.check_hostname = False
            client.starttls(context=context)
            client.ehlo()
            self.assertEqual([client.mail(KIM)[0], client.rcpt(FRIEND)[0]], [250, 554])

    def check_learning(self):
        def statistics():
            return self.rspamd.lessons(), self.rspamd.learned("spam"), self.rspamd.learned("ham")

        self.assertEqual(statistics(), (0, 0, 0))
        self.client.run("SELECT INBOX", "MOVE 1 Junk")
        wait_until(lambda: statistics() == (1, 1, 0), lambda: (statistics(), self.logs()))
        self.client.run("SELECT Junk", "MOVE * INBOX")
        wait_until(lambda: statistics() == (2, 0, 1), lambda: (statistics(), self.logs()))
        wait_until(lambda: not self.command_json("learning", "list"), self.logs)

    def check_roundcube(self):
        webmail = Webmail(self, self.block("Roundcube"), self.certificate)
        webmail.log_in("kim")
        webmail.shown("#messagelist td.subject a")
        webmail.browser.get(webmail.browser.find_element("link text", "Lunch").get_attribute("href"))
        self.assertEqual(webmail.shown("#messagebody").text, TEXT)

        webmail.browser.get(webmail.url + "?_task=mail&_action=compose")
        webmail.shown("#compose_to .recipient-input input").send_keys(f"{FRIEND}, {KIM},")
        webmail.field("_subject").send_keys("From Roundcube")
        webmail.field("_message").send_keys("Friday suits me.")
        webmail.shown("button.send").click()
        wait_until(lambda: self.subjects("Sent") == ["From Roundcube"] and "From Roundcube" in self.subjects("INBOX"), self.logs)
        [queue_id] = re.findall(rf"submission/smtpd.* (\w+): client=.*sasl_username={KIM}", self.postfix.log())
        self.postfix.wait_for_log(f"{queue_id}: to=<{FRIEND}>.*status=sent")

        wait_until(lambda: "_action=compose" not in webmail.browser.current_url)
        webmail.browser.get(webmail.url + "?_task=settings&_action=plugin.managesieve-vacation")
        webmail.field("vacation_reason").send_keys("Back on Monday")
        webmail.browser.execute_script("rcmail.command('plugin.managesieve-save')")
        wait_until(lambda: "Back on Monday" in self.command("sieve", "get", KIM, "roundcube")[1], self.logs)

    def check_redirects_and_replies(self):
        self.put('redirect :copy "elsewhere@far.example"; vacation "Away";')
        self.assert_filed(spam(), "Junk", ["YES"])
        self.assertEqual(self.command_json("submission", "list"), [])
        self.assert_filed(ordinary("Dinner"), "INBOX", [])
        for recipient in "elsewhere@far.example", ANN:
            self.postfix.wait_for_log(f"to=<{recipient}>.*status=sent")

    def check_mail_waits_for_rspamd(self):
        self.rspamd.stop()
        with self.assertRaises(smtplib.SMTPSenderRefused) as refusal:
            self.send_from_outside(ordinary("Unchecked", "X-Spam-Flag: YES\r\n"))
        self.assertEqual(refusal.exception.smtp_code, 451)


if __name__ == "__main__":
    unittest.main()

"""Delayed submissions, against aiosmtpd on loopback."""

import email
import email.policy
import json
import os
import subprocess
import time
import unittest
from pathlib import Path

from rig.checks import wait_until
from support.certificates import make_certificate
from support.store import NO_QUOTA_WARNINGS, StoreTest, shared_cluster

RELAY = Path(__file__).parent / "support/smtp_relay.py"
MESSAGE = "Subject: later\r\n\r\n.\r\n..dots\r\nend\r\n"
LOGIN = 'user = "store"\npassword_file = "password"\n'
TRUST = 'ca_file = "relay.pem"\n'


class Submissions(StoreTest):
    def setUp(self):
        super().setUp()
        self.backend = '[embedded]\ndirectory = "data"\n'
        (self.directory / "password").write_text("relay secret\n")
        make_certificate(self.directory, "relay", "IP:127.0.0.1")

    def start_relay(self, *flags, certificate="relay"):
        self.relay_log = self.directory / f"relay-{time.monotonic_ns()}"
        with self.relay_log.open("wb") as log:
            relay = subprocess.Popen(["/usr/bin/python3", RELAY, "--certificate", certificate, *flags],
                                     cwd=self.directory, stdout=log, stderr=subprocess.DEVNULL)
        self.addCleanup(relay.wait)
        self.addCleanup(relay.kill)
        wait_until(lambda: relay.poll() is not None or self.relay_log.read_text().endswith("\n"))
        self.assertIsNone(relay.poll(), "the relay needs python3-aiosmtpd")
        self.port = int(self.relay_log.read_text())

    def relayed(self):
        return [json.loads(line) for line in self.relay_log.read_text().split("\n")[1:-1]]

    def use_relay(self, keys=TRUST + LOGIN):
        self.configure(f"{self.backend}[submission]\nrelay = {self.port}\npoll_seconds = 1\nretry_seconds = 1\n{keys}")

    def start(self, *flags, keys=TRUST + LOGIN, certificate="relay"):
        self.start_relay(*flags, certificate=certificate)
        self.use_relay(keys)
        self.user = self.add_user()
        self.server = self.serve()

    def try_to_add(self, *flags, to=("ann@example.net",), sender=None, message=MESSAGE):
        sender = f"{self.user}@example.org" if sender is None else sender
        recipients = [f"--to={it}" for it in to]
        return self.command("submission", "add", self.user, "--from", sender, *recipients, *flags,
                            stdin=message.encode())

    def add(self, *flags, **mail):
        status, output, errors = self.try_to_add(*flags, **mail)
        self.assertEqual((status, errors), (0, ""))
        return output.strip()

    def ask(self, *arguments):
        status, output, errors = self.command("submission", *arguments, "--json")
        self.assertEqual((status, errors), (0, ""))
        return json.loads(output)

    def outcome(self, submission):
        return wait_until(lambda: (shown := self.ask("show", submission))["ended"] and shown)

    def assert_ends(self, submission, state, detail, *outcomes):
        ended = self.outcome(submission)
        self.assertEqual((ended["state"], [it["outcome"] for it in ended["recipients"]]), (state, list(outcomes)), ended)
        self.assertIn(detail, ended["detail"])
        return ended

    def notices(self, count):
        wait_until(lambda: self.command_json("user", "quota", self.user)["messages"]["used"] >= count)
        found = [email.message_from_bytes(it, policy=email.policy.default) for it in self.server.messages(self.user)]
        self.assertEqual([part.defects for it in found for part in it.walk() if part.defects], [])
        self.assertEqual(len(found), count)
        return found

    def hold_cancel_and_send(self):
        began = time.monotonic()
        held = self.add("--hold-for", "3", message=MESSAGE.replace("\r", "").rstrip())
        cancelled = self.add("--hold-until", time.strftime("%Y-%m-%dT%H:%M:%S-01:00", time.gmtime()))
        self.assertEqual([it["id"] for it in self.ask("list", self.user)], [held, cancelled])
        for _ in range(2):
            self.assertEqual(self.ask("cancel", cancelled)["state"], "cancelled")
        wait_until(self.relayed)
        self.assertGreater(time.monotonic() - began, 2.9)
        self.assert_ends(held, "sent", "250 2.0.0 Queued", "accepted")
        self.assertEqual(self.relayed(), [{"sender": f"{self.user}@example.org", "recipients": ["ann@example.net"], "tls": True,
                                           "options": [f"SIZE={len(MESSAGE)}"], "message": MESSAGE, "login": "PLAIN"}])
        self.assertEqual(self.command("submission", "cancel", held),
                         (os.EX_NOPERM, "", "restante: too late: the submission's state is sent\n"))
        self.assertRegex(self.command("submission", "list")[1], rf"(?m)^{held} sent +20\S+Z {self.user}$")
        self.assertIn("<ann@example.net> accepted: 250", self.command("submission", "show", held)[1])

    def test_a_held_mail_goes_with_starttls_and_auth(self):
        self.start()
        self.hold_cancel_and_send()

    def test_with_two_servers_on_ceph(self):
        self.backend = f'[ceph]\nconf = "{shared_cluster().conf}"\n'
        self.start()
        self.serve()
        self.hold_cancel_and_send()
        many = [self.add("--any-sender", sender=f"{number}@example.org") for number in range(12)]
        self.assertEqual({self.outcome(it)["state"] for it in many}, {"sent"})
        self.assertCountEqual([it["sender"] for it in self.relayed()[1:]], [f"{it}@example.org" for it in range(12)])
        self.assertEqual(self.command("user", "purge", self.user)[0], 0)
        self.assertNotIn(self.user, [it["user"] for it in self.ask("list")])

    def test_implicit_tls_auth_login_utf8_and_several_chunks(self):
        make_certificate(self.directory, "named", "DNS:relay.example")
        keys = 'tls = "implicit"\ntls_name = "relay.example"\nca_file = "named.pem"\n' + LOGIN
        self.start("--tls", "implicit", "--without", "PLAIN", keys=keys, certificate="named")
        message = "Subject: Grüße\r\n\r\n" + ("." + "ä" * 60 + "\r\n") * 40_000
        self.assert_ends(self.add(to=["jörg@example.net"], sender="", message=message), "sent", "250", "accepted")
        [mail] = self.relayed()
        self.assertTrue(mail.pop("message") == message)
        self.assertEqual(mail, {"sender": "<>", "recipients": ["jörg@example.net"], "tls": True, "login": "LOGIN",
                                "options": [f"SIZE={len(message.encode())}", "BODY=8BITMIME", "SMTPUTF8"]})

    def test_each_recipient_has_its_outcome(self):
        self.start("--tls", "none", "--without", "SMTPUTF8", keys='tls = "none"\nattempts = 2\n' + LOGIN)
        grey = self.add(to=["ann@example.net", "grey@example.net", "unknown@example.net", "ann@example.net"])
        self.assertEqual(self.assert_ends(grey, "sent", "250", "accepted", "accepted", "refused")["attempts"], 2)
        self.assert_ends(self.add(to=["busy@example.net", "bob@example.net"]), "sent", "250", "refused", "accepted")
        self.assert_ends(self.add(to=["unknown@example.net"]), "failed", "every recipient", "refused")
        self.assert_ends(self.add(to=["spam@example.net"]), "failed", "554", "refused")
        self.assert_ends(self.add(to=["jörg@example.net"]), "failed", "SMTPUTF8", "unsent")
        self.assert_ends(self.add(message=MESSAGE * 200_000), "failed", "at most 6000000 bytes", "unsent")
        self.assertEqual([it["recipients"] for it in self.relayed()],
                         [["ann@example.net", "grey@example.net"], ["bob@example.net"], ["spam@example.net"]])

    def test_blind_copies_stay_blind(self):
        self.start("--without", "SMTPUTF8")
        message = "Bcc: Jörg <bob@example.net>,\r\n eve@example.net\r\nResent-BCC: max@example.net\r\n" + MESSAGE
        self.assert_ends(self.add(to=["bob@example.net"], message=message), "sent", "250", "accepted")
        self.assertEqual([it["message"] for it in self.relayed()], [MESSAGE])

    def test_an_account_sends_only_as_itself(self):
        self.user = self.add_user("kim@north.example")
        self.add_user("lee@north.example")
        own, other = "Kim+tag@north.example", "lee@north.example"
        for mail in [{"sender": other}, {"sender": "kim@south.example"},
                     *({"sender": sender, "message": fields + "\r\n" + MESSAGE} for sender in ("", own) for fields in [
                         f"From: {other}", f"from : {own},\r\n\tLee <{other}>", f"From: {own}\r\nFrom: {other}",
                         f'From: "{own}" <{other}>', f"From: {own}\r\nSender: {other}", f"From: Team: {other};"])]:
            status, _, errors = self.try_to_add(**mail)
            self.assertEqual((status, "is not an address of kim@north.example" in errors), (os.EX_NOPERM, True), mail)
        self.assertEqual(self.ask("list"), [])
        self.assertEqual(self.try_to_add(sender=own, message=f'From: "Doe, Kim"\r\n <{own}>\r\n{MESSAGE}From: {other}\r\n')[0], 0)
        self.assertEqual(self.try_to_add("--any-sender", sender=other)[0], 0)

    def test_a_mail_that_is_put_off_after_its_last_line_is_tried_again(self):
        self.start()
        self.assertEqual(self.assert_ends(self.add(to=["later@example.net"]), "sent", "250", "accepted")["attempts"], 2)
        self.assertEqual(self.server.messages(self.user), [])

    def test_the_user_gets_back_what_was_not_sent_even_over_quota(self):
        self.start(keys=TRUST + LOGIN + NO_QUOTA_WARNINGS)
        self.command("user", "quota", self.user, "--bytes", "1")
        message = "Subject: =?utf-8?q?a=0D=0AX-Injected:_1?=\r\nContent-Type: text/html\r\n\r\n--\r\n" + "Grüße\r\n" * 600_000
        self.assert_ends(self.add(), "sent", "250", "accepted")
        self.ask("cancel", self.add("--hold-for", "900"))
        self.add(to=["spam@example.net"], message=message)
        self.notices(1)
        self.add(to=["ann@example.net", "unknown@example.net"])
        failed, partly = self.notices(2)
        self.assertEqual([failed["Subject"], partly["Subject"]], ["Your mail was not sent", "Your mail was not sent to all its recipients"])
        self.assertNotIn("Injected", str(failed.items()))
        self.assertRegex(failed.get_body().get_content(), r"Not sent to <spam@example.net>\s+554 5.7.1 Spam")
        self.assertRegex(partly.get_body().get_content(), r"(?s)Sent to <ann@.*Not sent to <unknown@example.net>\s+550")
        self.assertEqual([it.get_content()["Subject"] for it in partly.iter_attachments()], ["later"])
        self.assertTrue(message.encode() in self.server.messages(self.user)[0])

    def test_nothing_goes_to_a_relay_that_fails_a_check(self):
        make_certificate(self.directory, "other", "DNS:other.example")
        (self.directory / "wrong").write_text("wrong")
        for flags, certificate, keys, detail in [
            ((), "other", TRUST + LOGIN, "self-signed certificate"),
            ((), "relay", LOGIN, "self-signed certificate"),
            ((), "other", 'ca_file = "other.pem"\n' + LOGIN, "IP address mismatch"),
            ((), "other", 'ca_file = "other.pem"\ntls_name = "relay.example"\n', "hostname mismatch"),
            (("--tls", "none"), "relay", TRUST + LOGIN, "does not offer STARTTLS"),
            ((), "relay", TRUST + 'user = "store"\npassword_file = "wrong"\n', "AUTH: 535"),
        ]:
            self.start(*flags, keys=keys + "attempts = 1\n", certificate=certificate)
            self.assert_ends(self.add(), "failed", detail, "unsent")
            self.assertEqual(self.relayed(), [])
            self.server.stop()

    def test_a_kill_before_the_answer_leaves_it_unknown(self):
        self.start(keys=TRUST + "sending_timeout_seconds = 6\nlease_seconds = 1\n")
        submission = self.add(to=["silent@example.net"])
        wait_until(self.relayed)
        self.server.kill()
        self.assertEqual(self.command("submission", "cancel", submission)[0], os.EX_NOPERM)
        self.server = self.serve()
        self.assert_ends(submission, "unknown", "did not end in time", "unknown")
        self.assertEqual(self.notices(1)[0]["Subject"], "Your mail may not have been sent")
        self.assertEqual(len(self.relayed()), 1)

    def test_a_shutdown_waits_for_the_answer(self):
        self.start()
        submission = self.add(to=["slow@example.net"])
        wait_until(self.relayed)
        self.server.stop()
        self.assertEqual(self.ask("show", submission)["state"], "sent")

    def test_held_mail_is_still_sent_after_a_rename(self):
        self.start_relay()
        self.use_relay(TRUST)
        self.user = self.add_user()
        held = self.add()
        self.ok("user", "rename", self.user, "renamed")
        self.add_user(self.user)
        self.serve()
        self.assertEqual((self.outcome(held)["state"], len(self.relayed())), ("sent", 1))

    def test_a_sweep_spares_held_mail_and_a_purge_takes_it(self):
        self.start_relay()
        self.use_relay(TRUST + "retention_seconds = 1\n")
        self.user = self.add_user()
        purged = self.add(sender=f"{self.user}+purged@example.org")
        self.assertEqual(self.command("user", "purge", self.user)[0], 0)
        self.assertEqual(self.command("submission", "show", purged)[0], os.EX_NOINPUT)
        self.add_user(self.user)
        kept = self.add()
        status, output, _ = self.command("scrub", "--repair", "--sweep", "--grace", "0")
        self.assertEqual(status, 0, output)
        self.assertEqual([it["id"] for it in self.ask("list")], [kept])
        self.serve()
        wait_until(lambda: self.ask("list") == [])
        self.assertEqual([(it["sender"], it["message"]) for it in self.relayed()], [(f"{self.user}@example.org", MESSAGE)])

    def test_bad_input_is_refused(self):
        self.configure_embedded("[submission]\nmessage_bytes = 100\nper_account = 1\n")
        self.user = self.add_user()
        for address in ["ann", "ann@", "@example.net", "a b@example.net", "<ann@example.net>", "a..b@example.net",
                        "ann@example.net\r\nRSET", "ann@example.net> NOTIFY=NEVER", '"a>"@example.net', "a@[b]",
                        "a" * 250 + "@example.net", "\udcff@example.net"]:
            for mail in [{"to": [address]}, {"sender": address}]:
                status, _, errors = self.try_to_add(**mail)
                self.assertEqual((status, "is not an address" in errors), (os.EX_DATAERR, True), mail)
        for message in ["", "A: b\n\nc\r.\rd", "A: b\n\n\0", "A: b\n\n" + "c" * 100]:
            self.assertEqual(self.try_to_add(message=message)[0], os.EX_DATAERR, message)
        self.assertEqual(self.try_to_add(to=[f"{it}@example.net" for it in range(101)])[0], os.EX_DATAERR)
        self.assertEqual(self.try_to_add("--hold-until", "9999-01-01T00:00:00Z")[0], os.EX_DATAERR)
        for when in ["", "tomorrow", "2030-01-01T00:00:00", "2030-02-30T00:00:00Z"]:
            self.assertEqual(self.try_to_add("--hold-until", when)[0], os.EX_USAGE, when)
        self.assertEqual(self.try_to_add("--hold-for", "-1")[0], os.EX_USAGE)
        for command in ["show", "cancel"]:
            for submission in ["../x", "0" * 32]:
                self.assertEqual(self.command("submission", command, submission)[0], os.EX_NOINPUT)
        self.assertEqual(self.ask("list"), [])

        status, _, errors = self.try_to_add(to=['"a b"@[127.0.0.1]', "o'neil+x@[IPv6:::1]"])
        self.assertEqual((status, "no relay" in errors), (0, True), errors)
        self.assertEqual(self.try_to_add()[0], os.EX_CANTCREAT)
        self.user = "nobody"
        self.assertEqual(self.try_to_add()[0], os.EX_NOUSER)

    def test_bad_settings_stop_the_server(self):
        self.start_relay()
        # The host name leads to the relay above, but is no loopback address.
        plain = f'relay = "localhost:{self.port}"\ntls = "none"\n'
        relay = f"relay = {self.port}\n"
        for keys, complaint in [(plain + LOGIN, "without TLS only to a loopback address"),
                                (relay + 'user = "store"', "both a user and a password file"),
                                (relay + 'user = "store"\npassword_file = "missing"', "password cannot be read"),
                                (relay + 'ca_file = "password"', "cannot be read as certificates"),
                                (relay + 'tls = "maybe"', 'expected "starttls"')]:
            self.configure_embedded(f"[submission]\n{keys}\n")
            status, _, errors = self.command("serve", "--imap", "0")
            self.assertEqual((status, complaint in errors), (os.EX_CONFIG, True), errors)


if __name__ == "__main__":
    unittest.main()

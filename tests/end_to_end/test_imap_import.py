"""An import over IMAP from servers that are odd, or that fail."""

import os
import unittest

from rig.users import PASSWORD
from support.certificates import FAR_HOST, make_certificate
from support.imports import ImportTest
from support.scripted_imap import DATE, Hangup, ScriptedImapServer, mail, server_literal


class ScriptedTest(ImportTest):
    def setUp(self):
        super().setUp()
        self.script = ScriptedImapServer(self)
        self.url = f"imap://kim@127.0.0.1:{self.script.port}"
        self.far_url = self.url.replace("127.0.0.1", FAR_HOST)

    def assert_refused(self, words, *arguments, **options):
        """Returns all that the program printed."""
        status, output, errors = self.try_import(*arguments, **options)
        self.assertNotEqual(status, 0)
        self.assertIn(words, output + errors)
        return output + errors

    def assert_has_all_but(self, *uids):
        held = self.ours().folders["INBOX"].messages
        self.assertEqual(list(held), [uid for uid in self.script.messages if uid not in uids])
        self.assertEqual([uid for uid, it in held.items() if it.body != self.script.messages[uid]], [])

    def assert_names_only(self, uid, words):
        [remark] = self.run_import(self.url, status=os.EX_DATAERR)["remarks"]
        self.assertEqual((remark["failure"], remark["place"]), (True, f"{self.url}/INBOX/;UID={uid}"))
        self.assertIn(words, remark["text"])
        self.assert_has_all_but(uid)

    def interrupt(self, step, uid, act):
        """In that step the server answers for the messages before `uid`, and leaves the rest to `act`."""
        usual = getattr(self.script, step)

        def answer(peer, uids):
            usual(peer, [it for it in uids if uid not in uids or it < uid])
            return act(peer, lambda: usual(peer, [it for it in uids if it > uid])) if uid in uids else None

        setattr(self.script, step, answer)


def hang_up(peer, go_on):
    peer.send("* BYE Internal error")
    raise Hangup


class Login(ScriptedTest):
    def test_the_user_may_be_encoded_or_not(self):
        for user in ["kim%40example.org", "kim@example.org"]:
            self.run_import(f"IMAP://{user}@localhost:{self.script.port}/")
        self.run_import(self.url, "--master-user", "admin")
        self.assertEqual(self.script.logins, [("", "kim@example.org", False)] * 2 + [("kim", "admin", False)])

    def test_an_ipv6_address(self):
        try:
            script = ScriptedImapServer(self, "::1")
        except OSError:
            self.skipTest("loopback has no IPv6")
        self.assert_counts(self.run_import(f"imap://kim@[::1]:{script.port}"), copied=5)

    def test_a_bad_url_is_refused_and_not_repeated(self):
        server = f"127.0.0.1:{self.script.port}"
        for rest, words in [(f"kim:hunter2@{server}", "must not hold a password"),
                            (f"kim@example.org:hunter2/@@{server}", "must not hold a password"),
                            ("kim:hunter2", "names no user"), (f"kim@{server}/hunter2", "names a folder"),
                            ("kim@127.0.0.1:hunter2", "no valid host"), ("kim@", "no valid host"),
                            (f"kim%0D%0A@{server}", "control character")]:
            self.assertNotIn("hunter2", self.assert_refused(words, "imap://" + rest))
            self.assertNotIn("hunter2", self.assert_refused(words, "imap://" + rest, "--json"))
        self.assertEqual(self.script.connections, 0)

    def test_a_password_leaves_loopback_in_clear_text_only_if_that_is_allowed(self):
        self.assert_refused("--allow-plaintext", self.far_url)
        self.assertEqual(self.script.commands, ["CAPABILITY"])
        self.assert_counts(self.run_import(self.far_url, "--allow-plaintext"), copied=5)

    def test_starttls_is_used_where_it_is_offered_except_on_loopback(self):
        self.script.certificate = make_certificate(self.directory, "far", f"DNS:{FAR_HOST}")
        self.script.on_capability = lambda peer, _: peer.send(
            "* CAPABILITY IMAP4rev1 " + ("AUTH=PLAIN" if peer.is_secure else "STARTTLS"))
        self.assert_refused("certificate", self.far_url, "--allow-plaintext")
        self.run_import(self.far_url, "--allow-plaintext", "--ca-file", self.script.certificate)
        self.run_import(self.url)
        self.script.on_starttls = lambda peer, _: "NO Not today"
        self.assert_refused("Not today", self.far_url, "--allow-plaintext")
        self.assertEqual(self.script.logins, [("", "kim", True), f'"kim" "{PASSWORD}"'])

    def test_login_stands_in_for_plain(self):
        self.script.capabilities = "IMAP4rev1"
        for password in ['a "b" \\c', "pässword"]:
            self.run_import(self.url, password=password)
        self.assert_refused("needs AUTH=PLAIN", self.url, "--master-user", "admin")
        self.script.capabilities += " LOGINDISABLED"
        self.assert_refused("neither", self.url)
        self.assertEqual(self.script.logins, [r'"kim" "a \"b\" \\c"', '"kim" <pässword>'])

    def test_a_wrong_password_is_tried_once_and_never_shown(self):
        status, _, errors = self.try_import(self.url, password="hunter2")
        self.assertEqual((status, len(self.script.logins)), (os.EX_NOPERM, 1))
        self.assertIn("Wrong password", errors)
        self.script.capabilities = "IMAP4rev1"
        self.script.on_login = lambda peer, arguments: f"NO What is {arguments}?"
        self.assertNotIn("hunter", self.assert_refused("login failed", self.url, password='hunter"2'))

    def test_greetings_that_lead_nowhere(self):
        for self.script.greeting, words in [("* PREAUTH Hello", "PREAUTH"), ("220 ESMTP", "not speak IMAP"),
                                            ("* BYE \x1b[2Jfull", "?[2Jfull"), ("x" * (2 << 20), "longer")]:
            self.assert_refused(words, self.url)
        self.assertEqual(self.script.commands, [])


class Folders(ScriptedTest):
    def test_only_the_personal_namespace_comes_and_without_its_prefix(self):
        self.script.capabilities += " NAMESPACE SPECIAL-USE LIST-EXTENDED"
        self.script.namespaces = '(("INBOX." "." "X-PARAM" ("a" "b"))) (("user." ".")) (("" "."))'
        self.script.listed = [
            '(\\HasChildren) "." inbox', '(\\sent) "." INBOX.Out ("CHILDINFO" ("SUBSCRIBED"))',
            '(\\NoSelect) "." INBOX.A', '() "." {11}\r\nINBOX.A.B C', '() "." "INBOX.Entw&APw-rfe"',
            '() "." "INBOX.In/Out"', '(\\NonExistent) "." INBOX.Gone', '() "." user.lee', '() "." News']
        self.script.subscribed = ['() "." "INBOX.A.B C"', '() "." user.lee']
        remarks = self.run_import(self.url)["remarks"]
        self.assertEqual([it["place"] for it in remarks], [self.url + "/INBOX.In/Out"] + 3 * [self.url])
        self.assertRegex(remarks[2]["text"], r'A\.B C will find A/B C.*imap.separator = "\."')
        self.assertIn("imap.inbox_prefix", remarks[3]["text"])
        ours = self.ours()
        self.assertEqual({name for name, it in ours.folders.items() if it.messages},
                         {"INBOX", "Out", "A/B C", "Entw&APw-rfe", "In_Out"})
        self.assertEqual((ours.subscriptions, ours.uses), ({"A/B C"}, {"Out": {"\\Sent"}}))
        self.assertIn('LIST "" "INBOX.*" RETURN (SPECIAL-USE)', self.script.commands)

    def test_any_separator_and_names_that_are_not_in_utf7(self):
        self.script.listed += [r'() "\\" "A\\B"', "() NIL flat.name", '() "/" "Büro"', '() "/" Q&A']
        self.run_import(self.url)
        self.assertEqual({name for name, it in self.ours().folders.items() if it.messages},
                         {"INBOX", "A/B", "flat.name", "B&APw-ro", "Q&-A"})
        self.assertIn("EXAMINE <Büro>", self.script.commands)

    def test_a_server_that_speaks_only_imap4rev2(self):
        self.script.capabilities, self.script.namespaces = "IMAP4rev2 AUTH=PLAIN", '(("" "/")) NIL NIL'
        self.script.listed = ['() "/" "R&-D"']
        self.run_import(self.url)
        self.assertEqual(self.ours().subscriptions, {"R&--D"})

    def test_a_folder_that_cannot_be_opened_stops_no_other(self):
        self.script.listed += ['() "/" A', '() "/" B', '() "/" C']
        usual = self.script.on_examine
        odd = {'"A"': lambda peer, _: "NO Locked", '"B"': hang_up}
        self.script.on_examine = lambda peer, name: odd.get(name, usual)(peer, name)
        report = self.run_import(self.url, status=os.EX_DATAERR)
        self.assert_counts(report, copied=10, failures=2)
        self.assertEqual([it["place"] for it in report["remarks"]], [self.url + "/A", self.url + "/B"])

    def test_modseqs_go_on_from_the_highest_of_the_source(self):
        self.script.capabilities += " CONDSTORE"
        self.script.on_examine = lambda peer, _: peer.send(
            "* 5 EXISTS", "* OK [UIDVALIDITY 7]", "* OK [UIDNEXT 40] Next",
            f"* ok [highestmodseq {9 * 10**15}] High")
        self.run_import(self.url)
        self.assertIn('EXAMINE "INBOX" (CONDSTORE)', self.script.commands)
        status = self.server.imap("kim").ok("STATUS INBOX (UIDVALIDITY UIDNEXT HIGHESTMODSEQ)")
        self.assertRegex(status, r"UIDVALIDITY 7 UIDNEXT 40 HIGHESTMODSEQ 9\d{15}\)")

    def test_another_account_with_the_same_uidvalidity_expunges_nothing(self):
        self.run_import(self.url)
        self.script.messages = {uid: mail(uid, 100) for uid in [2, 20]}
        report = self.run_import(self.url.replace("kim", "lee"), "--expunge", status=os.EX_DATAERR)
        self.assert_counts(report, copied=2, failures=1)  # Its UID 2 is taken.
        self.assertEqual(self.ours().count(), 7)

    def test_another_account_has_other_messages_even_if_only_their_bytes_differ(self):
        kims, lee = dict(self.script.messages), self.url.replace("kim", "lee")
        self.run_import(self.url)
        self.script.messages = lees = kims | {3: kims[3].replace(b"Subject", b"SUBJECT")}
        self.assert_counts(self.run_import(lee, "--expunge", status=os.EX_DATAERR), copied=1, failures=1)
        for self.script.messages, url in [(kims, self.url), (lees, lee)]:
            self.assert_counts(self.run_import(url, "--expunge", status=os.EX_DATAERR), unchanged=5, failures=1)
        self.assertCountEqual([it.body for it in self.ours().folders["INBOX"].messages.values()], [*kims.values(), lees[3]])

    def test_a_new_uidvalidity_copies_nothing_again(self):
        self.run_import(self.url)
        client = self.server.imap("kim")
        for command in ["SELECT INBOX", "STORE 1 FLAGS (mine)"]:
            client.ok(command)
        before = self.ours()
        self.script.uid_validity, self.script.messages = 8, dict(enumerate(self.script.messages.values(), 1))
        for fetches in (1, 0):
            self.script.commands.clear()
            self.assert_counts(self.run_import(self.url, "--expunge", status=os.EX_DATAERR), unchanged=5, failures=1)
            self.assertEqual(sum("BODY" in it for it in self.script.commands), fetches)
        self.assertEqual(self.ours(), before)

    def test_a_renamed_folder_is_not_fetched_again(self):
        self.script.listed += ['() "/" Plans']
        self.run_import(self.url)
        self.script.listed[1:], self.script.commands = ['() "/" Done'], []
        self.assert_counts(self.run_import(self.url), unchanged=10)
        self.assertEqual((set(self.ours().folders), [it for it in self.script.commands if "BODY" in it]), ({"INBOX", "Done"}, []))
        self.run_import(self.url, "--verify")

    def test_the_rights_of_others_are_named(self):
        self.script.capabilities += " ACL"
        self.script.on_getacl = lambda peer, name: peer.send(f'* ACL {name} kim@example.org lrswia owner a "anyone" lr')
        [remark] = self.run_import(self.url, status=os.EX_DATAERR)["remarks"]
        self.assertIn('"anyone" has the rights lr there', remark["text"])
        self.server.imap("kim").ok("SETACL INBOX anyone lr")
        self.run_import(self.url, "--verify")

    def test_annotations_are_named(self):
        self.script.capabilities += " METADATA"
        self.script.on_getmetadata = lambda peer, arguments: "/shared" in arguments and peer.send(
            '* METADATA INBOX (/private/Comment "mine" /shared/vendor/cmu/cyrus-imapd/size "9" /shared/gone NIL)')
        [remark] = self.run_import(self.url, status=os.EX_DATAERR)["remarks"]
        self.assertIn('the annotation "/private/comment"', remark["text"])
        self.server.imap("kim").ok('SETMETADATA INBOX (/private/comment "mine")')
        self.run_import(self.url, "--verify")

    def test_a_listing_that_is_cut_short_expunges_nothing(self):
        self.run_import(self.url)
        self.interrupt("send_uids", 5, lambda peer, go_on: None)
        report = self.run_import(self.url, "--expunge", status=os.EX_DATAERR)
        self.assertIn("lists 2 of its 5 messages", report["remarks"][0]["text"])
        self.assert_has_all_but()


class Messages(ScriptedTest):
    def test_many_messages_take_few_commands_and_none_that_writes(self):
        self.script.messages = {uid: mail(uid) for uid in range(1, 1201)}
        self.assert_counts(self.run_import(self.url), copied=1200)
        self.assertLess(len(self.script.commands), 20)
        self.assertEqual({it.removeprefix("UID ").split()[0] for it in self.script.commands},
                         {"CAPABILITY", "AUTHENTICATE", "LIST", "LSUB", "EXAMINE", "FETCH"})
        self.assert_has_all_but()

    def test_a_large_folder_whose_uids_come_backwards_and_twice(self):
        self.script.messages = {uid: mail(uid) for uid in range(1, 10_000, 2)}
        usual = self.script.send_uids
        self.script.send_uids = lambda peer, uids: usual(peer, 2 * uids[::-1])
        self.assert_counts(self.run_import(self.url), copied=5000)
        self.assert_has_all_but()

    def test_items_and_answers_in_any_order_among_unsolicited_responses(self):
        noise = ["* 9 EXISTS", "* OK [ALERT] Not a literal {5}", "* 2 FETCH (FLAGS (\\Deleted))",
                 "* XNEWS {14}\r\n\r\nr5 NO forged (a)", '* 1 FETCH (UID 77 X-ODD ((a "b)") {1}\r\n) NIL))']
        self.script.messages[5] = mail(5, 9 << 20)

        def send_facts(peer, uids):
            for uid in reversed(uids):
                size = len(self.script.messages[uid])
                peer.send(f"* 1 fetch (rfc822.size {size} MODSEQ (4) flags (\\SEEN \\Recent $A) uid {uid})",
                          *noise, f"* 1 FETCH (BODY[HEADER.FIELDS (A B)] NIL INTERNALDATE {DATE} UID {uid})")

        def send_bodies(peer, uids):
            for uid in reversed(uids):
                peer.send(*noise, b"* 1 FETCH (BODY[] %s UID %d)" % (server_literal(self.script.messages[uid]), uid))

        self.script.send_facts, self.script.send_bodies = send_facts, send_bodies
        self.assertEqual(self.run_import(self.url)["remarks"], [])
        self.assert_has_all_but()
        for message in self.ours().folders["INBOX"].messages.values():
            self.assertEqual((message.flags, message.received.timestamp()), ({"\\Seen", "$A"}, 1707030000))

    def test_wrong_sizes_and_dates_and_keywords_lose_no_message(self):
        self.script.messages |= {3: mail(3, 17 << 20)}
        self.script.send_facts = lambda peer, uids: peer.send(*(
            f'* 1 FETCH (UID {uid} FLAGS (a]b good) INTERNALDATE "never" RFC822.SIZE 9)' for uid in uids))
        self.assertEqual(len(self.run_import(self.url, status=os.EX_DATAERR)["remarks"]), 10)
        self.assert_has_all_but()
        self.assertEqual(self.ours().folders["INBOX"].messages[2].flags, {"good"})
        self.assert_counts(self.run_import(self.url, status=os.EX_DATAERR), unchanged=5, failures=5)

    def test_a_message_that_is_expunged_meanwhile_is_no_failure(self):
        # The ways of RFC 2180, each until the next NOOP.
        ways = {2: (None, None), 3: (None, "NO Some are gone"), 5: ("NIL", None), 8: ('""', None)}
        usual, asked = self.script.send_bodies, set()

        def send_bodies(peer, uids):
            usual(peer, [uid for uid in uids if uid not in ways])
            gone = [uid for uid in uids if uid in ways]
            asked.update(gone)
            peer.send(*(f"* 1 FETCH (UID {uid} BODY[] {ways[uid][0]})" for uid in gone if ways[uid][0]))
            return next((ways[uid][1] for uid in gone if ways[uid][1]), None)

        def on_noop(peer, _):
            self.script.messages = {uid: it for uid, it in self.script.messages.items() if uid not in asked}

        self.script.send_bodies, self.script.on_noop = send_bodies, on_noop
        self.assert_counts(self.run_import(self.url), copied=1)
        self.assert_has_all_but()

    def test_a_message_that_is_expunged_while_it_is_listed_is_left_out(self):
        def pretend(peer, go_on):
            peer.send('* 1 FETCH (UID 5 FLAGS () INTERNALDATE "01-Jan-1970 00:00:00 +0000" RFC822.SIZE 0)')
            go_on()

        self.interrupt("send_facts", 5, pretend)
        self.script.on_noop = lambda peer, _: self.script.messages.pop(5) and None
        self.assert_counts(self.run_import(self.url), copied=4)
        self.assert_has_all_but()

    def test_a_body_that_is_refused(self):
        self.interrupt("send_bodies", 3, lambda peer, go_on: "NO \x1b[2JDisk error")
        self.assert_names_only(3, "?[2JDisk error")

    def test_a_body_that_comes_in_part_and_is_then_refused(self):
        def send_part(peer, go_on):
            peer.send('* 1 FETCH (UID 3 BODY[] "Subject: half")')
            go_on()
            return "NO Disk error"

        self.interrupt("send_bodies", 3, send_part)
        self.assert_names_only(3, "Disk error")

    def test_a_body_that_comes_in_part_before_the_server_gives_up(self):
        def send_part(peer, go_on):
            peer.send('* 1 FETCH (UID 3 BODY[] "Subject: half")')
            hang_up(peer, go_on)

        self.interrupt("send_bodies", 3, send_part)
        self.assert_names_only(3, "Internal error")

    def test_a_body_that_is_empty_though_it_has_a_size(self):
        self.interrupt("send_bodies", 3, lambda peer, _: peer.send('* 1 FETCH (UID 3 BODY[] "")'))
        self.assert_names_only(3, "nothing")

    def test_a_body_in_the_middle_of_which_the_connection_drops(self):
        def cut_short(peer, go_on):
            peer.send("* 1 FETCH (UID 3 BODY[] {500}", "Subject: half")
            raise Hangup

        self.interrupt("send_bodies", 3, cut_short)
        self.assert_names_only(3, "closed the connection")

    def test_the_body_of_another_message(self):
        self.interrupt("send_bodies", 3, lambda peer, go_on: peer.send('* 1 FETCH (BODY[] "other" UID 4)'))
        self.assert_names_only(3, "another message")

    def test_a_message_whose_size_drops_the_connection(self):
        self.interrupt("send_facts", 3, hang_up)
        self.assert_names_only(3, "Internal error")

    def test_a_connection_that_drops_once_loses_nothing(self):
        usual = self.script.send_bodies
        self.script.send_bodies = lambda *given: (hang_up if self.script.connections == 1 else usual)(*given)
        self.assert_counts(self.run_import(self.url), copied=5)
        self.assert_has_all_but()

    def test_nothing_is_read_under_a_new_uidvalidity(self):
        def renumber(peer, go_on):
            self.script.uid_validity += 1
            raise Hangup

        self.interrupt("send_bodies", 2, renumber)
        self.assert_refused("new UIDVALIDITY", self.url)
        self.assertEqual(self.ours().count(), 0)

    def test_a_password_that_stops_working_is_not_tried_for_each_folder(self):
        def lock_out(peer, go_on):
            self.script.on_authenticate = lambda peer, _: "NO Locked"
            raise Hangup

        self.script.listed += ['() "/" A', '() "/" B']
        self.interrupt("send_bodies", 2, lock_out)
        self.assert_refused("Locked", self.url)
        self.assertEqual(self.script.connections, 2)

    def test_answers_without_end_are_given_up(self):
        for words, piece in [("does not end", b"* OK\r\n" * 10_000), ("longer than", b"x" * 10_000)]:
            def send_forever(peer, _):
                while True:
                    peer.request.sendall(piece)

            self.script.on_list = send_forever
            self.assert_refused(words, self.url)


if __name__ == "__main__":
    unittest.main()

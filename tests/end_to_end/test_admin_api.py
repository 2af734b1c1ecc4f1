"""What the operations of the admin API do, and the commands that call them."""

import json
import os
import subprocess
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.users import PASSWORD
from support.admin import AdminTest, quoted

KIM = "/v1/accounts/kim"
INBOX = KIM + "/mailboxes/INBOX"
MAIL = b"From: Lee <lee@example.org>\r\nSubject: =?utf-8?q?Gr=C3=BC=C3=9Fe?=\r\n\r\nHello\r\n"


class ApiTest(AdminTest):
    settings = ""

    def setUp(self):
        super().setUp()
        self.configure_embedded(self.settings)
        self.server = self.serve()
        self.api = self.admin_of(self.server)
        self.api.ok("POST", "/v1/accounts", {"name": "Kim", "password": PASSWORD})


class Operations(ApiTest):
    settings = '[learning]\nspam_program = ["false"]\nattempts = 1\n[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n'

    def test_each_one_does_what_it_says_and_answers_as_described(self):
        for part in (self.accounts, self.logins, self.addresses, self.mailboxes, self.messages, self.undo, self.scripts, self.uploads, self.jobs, self.submissions, self.learning, self.cluster):
            part()
        self.assertEqual(self.api.called, {it["operationId"] for _, _, it in self.api.operations()})

    def accounts(self):
        api = self.api
        for name in ("lee", "ann/b@example.org"):
            api.ok("POST", "/v1/accounts", {"name": name, "password": "old"})
        first = api.ok("GET", "/v1/accounts?limit=2")
        rest = api.ok("GET", f"/v1/accounts?limit=2&after={first['next']}")
        self.assertEqual([it["name"] for it in first["accounts"] + rest["accounts"]], ["ann/b@example.org", "kim", "lee"])
        self.assertIsNone(rest["next"])
        api.ok("PUT", "/v1/accounts/lee/password", {"password": PASSWORD})
        self.server.imap("lee")
        api.ok("PATCH", "/v1/accounts/lee/quota", {"messages": 5})
        self.assertEqual(api.ok("GET", "/v1/accounts/LEE")["quota"]["messages"], {"used": 0, "limit": 5})
        api.ok("DELETE", "/v1/accounts/" + quoted("ann/b@example.org"))
        self.assertEqual(self.command("user", "list")[1], "kim\nlee\n")

    def logins(self):
        api = self.api
        self.assertEqual(api.ok("POST", "/v1/accounts/lee/rename", {"to": "Max"})["name"], "max")
        api.ok("POST", "/v1/accounts/max/rename", {"to": "lee"})
        for disabled in True, False:
            api.ok("PUT", "/v1/accounts/lee/disabled", {"disabled": disabled})
            self.assertEqual(api.ok("GET", "/v1/accounts/lee")["disabled"], disabled)
        self.server.imap().ok("LOGIN lee " + api.ok("POST", "/v1/accounts/lee/app-passwords", {"label": "a/b"})["password"])
        self.assertEqual([it["label"] for it in api.ok("GET", "/v1/accounts/lee/login")["app_passwords"]], ["a/b"])
        api.ok("DELETE", "/v1/accounts/lee/app-passwords/" + quoted("a/b"))

    def addresses(self):
        api = self.api
        api.ok("PUT", "/v1/domains/example.org", {"quota_messages": 7})
        self.assertEqual(api.ok("GET", "/v1/domains"), [{"domain": "example.org", "quota_bytes": 0, "quota_messages": 7, "default": False}])
        api.ok("POST", "/v1/aliases/team@example.org", {"targets": ["kim", "lee"]})
        api.ok("DELETE", "/v1/aliases/team@example.org?targets=kim")
        self.assertEqual(api.ok("GET", "/v1/aliases"), [{"address": "team@example.org", "targets": ["lee"]}])
        api.ok("DELETE", "/v1/aliases/team@example.org")
        api.ok("DELETE", "/v1/domains/example.org")

    def mailboxes(self):
        api = self.api
        made = api.ok("POST", KIM + "/mailboxes", {"mailbox": "Old/Büro + Co?"})
        self.assertEqual(api.ok("GET", f"{KIM}/mailboxes/{quoted('Old/Büro + Co?')}"), made)
        path = f"{KIM}/mailboxes/{made['id']}"
        api.ok("PATCH", path, {"to": "Team"})
        self.assertEqual([it["name"] for it in api.ok("GET", KIM + "/mailboxes")], ["INBOX", "Team"])
        api.ok("PUT", path + "/acl/lee", {"rights": "lr"})
        self.assertEqual(api.ok("GET", path + "/acl"), [{"grantee": "lee", "rights": "lr"}])
        self.assertIn("#shared/kim/Team", self.server.imap("lee").ok('LIST "" *'))
        api.ok("DELETE", path)
        api.ok("POST", KIM + "/mailboxes", {"mailbox": made["id"]})
        self.assertRegex(api.refusal("GET", path), "^404 not_found")

        public = f"/v1/accounts/{quoted('#public')}/mailboxes"
        self.assertEqual(api.ok("GET", public), [])
        api.ok("POST", public, {"mailbox": "News"})
        api.ok("PUT", public + "/News/acl/anyone", {"rights": "lr"})
        self.assertIn("#public/News", self.server.imap("lee").ok('LIST "" *'))

    def scripts(self):
        api = self.api
        api.ok("PUT", KIM + "/scripts/main?activate=true", b"keep;")
        self.assertEqual(api.ok("GET", KIM + "/scripts"), [{"script": "main", "bytes": 5, "active": True}])
        self.assertEqual(api.ok("GET", KIM + "/scripts/main"), b"keep;")
        api.ok("PUT", KIM + "/active-script", {})
        api.ok("DELETE", KIM + "/scripts/main")
        self.assertEqual(api.ok("GET", KIM + "/scripts"), [])

    def messages(self):
        api = self.api
        start = api.ok("GET", KIM + "/changes")
        self.assertTrue(start["resynchronise"])
        added = api.ok("POST", INBOX + "/messages?flags=%5Cseen&flags=work&received=2020-02-29T10:00:00+01:00", MAIL)
        for _ in range(2):
            api.ok("POST", INBOX + "/messages", iter([MAIL[:9], MAIL[9:]]))  # In chunks.
        self.assertEqual((added["uid"], self.server.messages("kim")), (1, [MAIL] * 3))
        self.assertEqual(api.ok("GET", INBOX + "/messages/1"), MAIL)
        page = api.ok("GET", INBOX + "/messages?limit=2")
        first = page["messages"][0]
        self.assertEqual([first[it] for it in ("flags", "received", "subject")], [["\\Seen", "work"], "2020-02-29T09:00:00Z", "Grüße"])
        last = api.ok("GET", f"{INBOX}/messages?after={page['next']}")
        self.assertEqual(([it["uid"] for it in last["messages"]], last["next"]), ([3], None))

        def changes():
            nonlocal start
            start = api.ok("GET", f"{KIM}/changes?since={start['token']}")
            self.assertFalse(start["resynchronise"])
            return start["mailboxes"]

        self.assertEqual([it["id"] for it in changes()], [api.ok("GET", INBOX)["id"]])
        wait_until(lambda: not changes())
        self.assertEqual(api.ok("PATCH", INBOX + "/messages/1", {"add": ["\\Flagged"], "remove": ["WORK"]})["flags"], ["\\Flagged", "\\Seen"])
        api.ok("DELETE", INBOX + "/messages/3")
        self.assertEqual(len(changes()), 1)
        self.assertEqual(api.ok("GET", INBOX)["messages"], 2)
        for method in ("GET", "PATCH", "DELETE"):
            self.assertEqual(api.refusal(method, INBOX + "/messages/3"), "404 not_found: there is no such message")

    def undo(self):
        api, lee = self.api, "/v1/accounts/lee"
        self.server.lmtp().deliver(b"Message-ID: <one@far.example>\r\n" + MAIL, "lee")
        wait_until(lambda: api.ok("GET", lee + "/history?kind=delivery")["events"])
        api.ok("DELETE", lee + "/mailboxes/INBOX/messages/1")
        (removal,) = wait_until(lambda: api.ok("GET", lee + "/history?kind=expunge")["events"])
        self.assertEqual((removal["protocol"], removal["by"], removal["messages"]), ("admin", "full", 1))
        (story,) = api.ok("GET", lee + "/trace?query=one@far.example")["mails"]
        self.assertEqual((story["subject"], story["places"], story["removed"] is None), ("Grüße", [], False))
        preview = api.ok("GET", lee + "/undo?since=1h")
        self.assertEqual(([it["restored"] for it in preview["mailboxes"]], self.server.messages("lee")), ([1], []))
        self.assertEqual(api.ok("POST", lee + "/undo", {"session": removal["session"]}), preview)

        api.ok("PUT", lee + "/hold", {"held": True})
        self.assertRegex(api.refusal("POST", lee + "/erase", {"message_id": "one@far.example"}), "^403 .*legal hold")
        api.ok("PUT", lee + "/hold", {"held": False})
        self.assertEqual(api.ok("POST", lee + "/erase", {"message_id": "one@far.example"}), {"messages": 1, "copies": 1, "mailboxes": ["INBOX"], "unreadable": 0})
        self.assertEqual(api.ok("GET", lee + "/undo?since=1h")["mailboxes"], [])

    def uploads(self):
        api = self.api
        large = MAIL + b"0123456789abcd\r\n" * 300_000
        upload = api.ok("POST", KIM + "/uploads", large)
        self.assertEqual(api.ok("GET", KIM + "/uploads"), [upload])
        uid = api.ok("POST", f"{KIM}/uploads/{upload['id']}/messages", {"mailbox": "inbox"})["uid"]
        api.ok("DELETE", f"{KIM}/uploads/{upload['id']}")
        self.assertEqual(api.ok("GET", f"{INBOX}/messages/{uid}"), large)
        self.assertRegex(api.refusal("POST", f"{KIM}/uploads/{upload['id']}/messages", {"mailbox": "INBOX"}), "^404")

    def jobs(self):
        api = self.api
        request = {"kind": "expunge", "name": "kim", "older_than_days": 0, "text": "0123456789abcd", "key": "once"}
        planned = api.ok("POST", "/v1/jobs", request)
        self.assertEqual((planned["state"], planned["targets"][0]["messages"]), ("planned", 1))
        self.assertEqual(api.ok("POST", "/v1/jobs", request)["id"], planned["id"])
        api.ok("POST", f"/v1/jobs/{planned['id']}/apply")
        wait_until(lambda: api.ok("GET", f"/v1/jobs/{planned['id']}")["state"] == "done")
        self.assertRegex(api.refusal("GET", INBOX + "/messages/4"), "^404")
        batch = api.ok("POST", "/v1/jobs", {"kind": "scrub", "all": True})
        api.ok("POST", f"/v1/jobs/{batch['id']}/cancel")
        self.assertEqual([it["id"] for it in api.ok("GET", "/v1/jobs?state=cancelled")], [batch["id"]])
        self.assertEqual(api.ok("POST", "/v1/queues/jobs/rebuild"), {"jobs": 2})

    def submissions(self):
        api = self.api
        held = api.ok("POST", KIM + "/submissions?from=&any_sender=true&to=a+b@example.org&to=c@example.org&hold_for=3600", MAIL)
        self.assertEqual([it["address"] for it in held["recipients"]], ["a+b@example.org", "c@example.org"])
        self.assertEqual(api.ok("GET", "/v1/submissions?name=kim"), [held])
        api.ok("POST", f"/v1/submissions/{held['id']}/cancel")
        self.assertEqual(api.ok("GET", f"/v1/submissions/{held['id']}")["state"], "cancelled")

    def learning(self):
        api = self.api
        client = self.server.imap("kim")
        for command in ("CREATE Junk", "SELECT INBOX", "MOVE 1 Junk"):
            client.ok(command)
        (dead,) = wait_until(lambda: api.ok("GET", "/v1/learning?dead=true"))
        path = "/v1/learning/" + quoted(dead["id"])
        self.assertEqual(api.ok("GET", path)["status"], 1)
        api.ok("POST", path + "/retry")
        api.ok("POST", "/v1/queues/learning/rebuild")
        api.ok("DELETE", path)
        self.assertEqual(api.ok("GET", "/v1/learning"), [])

    def cluster(self):
        api = self.api
        self.assertEqual(api.ok("GET", "/v1/openapi.json")["openapi"], "3.1.0")
        self.assertEqual({it["user"] for it in api.ok("GET", "/v1/sessions")["sessions"]}, {"kim", "lee"})
        api.ok("POST", KIM + "/kick")
        self.assertGreaterEqual({it["name"]: it["entries"] for it in api.ok("GET", "/v1/queues")}["jobs"], 2)
        api.ok("PUT", "/v1/cluster/marks/uploads")
        cluster = api.ok("GET", "/v1/cluster")
        self.assertEqual((cluster["marks"], len(cluster["servers"])), (["uploads"], 1))
        api.ok("DELETE", "/v1/cluster/servers/" + cluster["servers"][0]["id"])
        self.assertEqual(api.ok("GET", "/v1/cluster")["servers"], [])


class Prefixes(ApiTest):
    def names(self, prefix, more=""):
        return [it["name"] for it in self.api.ok("GET", f"/v1/accounts?prefix={quoted(prefix)}{more}")["accounts"]]

    def test_accounts_are_found_by_the_start_of_their_names(self):
        for name in ("kil", "kilé", "kim@example.org", "kimberly", "kin", "kit", "ölaf"):
            self.api.ok("POST", "/v1/accounts", {"name": name, "password": "x"})
        self.api.ok("DELETE", "/v1/accounts/kit")
        for prefix, names in [("KIM", ["kim", "kim@example.org", "kimberly"]), ("kim@", ["kim@example.org"]), ("kimberly", ["kimberly"]),
                              ("Ö", ["ölaf"]), ("kit", []), ("a", []), ("z", [])]:
            self.assertEqual(self.names(prefix), names, prefix)
        self.assertEqual(self.names(""), self.ok("user", "list").split())
        self.assertEqual(self.api.ok("GET", "/v1/accounts?prefix=kim&limit=2")["next"], "kim@example.org")
        self.assertEqual(self.names("kim", "&after=kim@example.org"), ["kimberly"])
        self.assertRegex(self.api.refusal("GET", "/v1/accounts?prefix=a%20b"), "^400 .*no spaces")

    def test_a_search_past_the_last_name_does_not_walk_the_directory(self):
        def reads_of(target):
            before = self.api.metrics()["object_operations_total read"]
            self.api.ok("GET", target)
            return self.api.metrics()["object_operations_total read"] - before

        # One page is one read of each of the 256 shards. Background work can only add to that.
        self.assertLess(min(reads_of("/v1/accounts?prefix=z") for _ in range(5)), 2 * 256)
        self.assertGreaterEqual(reads_of("/v1/accounts?after=z"), 2 * 256)


class BadRequests(ApiTest):
    settings = "[limits]\nmessage_bytes = 100000\n"

    def test_each_is_refused_with_its_cause_and_changes_nothing(self):
        expunge = {"kind": "expunge", "name": "kim", "apply": True, "older_than_days": 0}
        self.api.ok("POST", INBOX + "/messages", MAIL)
        for method, target, body, refusal in [
            ("GET", "/v1/other", None, "404 not_found"),
            ("DELETE", "/v1/accounts/", None, "404 not_found"),
            ("DELETE", "/v1/accounts", None, "405 invalid: this path takes GET, POST"),
            ("GET", "/v1/accounts/lee", None, "404 not_found"),
            ("GET", "/v1/accounts?limit=0", None, "400 invalid: limit must be from 1"),
            ("GET", "/v1/accounts?limit=x", None, "400 invalid: limit must be a whole number"),
            ("GET", "/v1/accounts?limit=1&limit=2", None, "400 invalid: limit is given twice"),
            ("GET", "/v1/accounts?limt=1", None, '400 invalid: "limt" is no argument here; known: after, limit, prefix'),
            ("GET", KIM + "/changes?since=x", None, "400 invalid: since must be a token"),
            ("POST", "/v1/accounts", {"name": "kim", "password": "x"}, "409 exists"),
            ("POST", "/v1/accounts", {"name": "lee"}, "400 invalid: password is missing"),
            ("POST", "/v1/accounts", {"name": ["lee"], "password": "x"}, "400 invalid: name must be a string"),
            ("POST", "/v1/accounts", b"name=lee", "400 invalid: the body must be one JSON object"),
            ("POST", "/v1/accounts", b'{"name":' + b"[" * 30_000 + b"]" * 30_000 + b"}", "400 invalid: name must be"),
            ("POST", "/v1/accounts", b" " * 70_000, "413 too_large"),
            ("PUT", KIM + "/password", {"name": "lee", "password": "x"}, "400 invalid: name is given twice"),
            ("PUT", KIM + "/password?password=x", None, "400 invalid: the arguments go into a JSON body"),
            ("PATCH", KIM + "/quota", {"bytes": -1}, "400 invalid: bytes must be a whole number"),
            ("POST", KIM + "/mailboxes", {"mailbox": "#shared/x"}, "400 invalid"),
            ("DELETE", INBOX, None, "400 invalid"),
            ("PUT", INBOX + "/acl/kim", {"rights": "l"}, "400 invalid: the owner"),
            ("DELETE", INBOX + "/messages/4294967297", None, "400 invalid: uid must be from 1"),
            ("PATCH", INBOX + "/messages/1", {"add": ["a) b\r\n"]}, "400 invalid"),
            ("POST", INBOX + "/messages", b"", "400 invalid: the message is empty"),
            ("POST", INBOX + "/messages", MAIL.decode().encode("utf-16"), "400 invalid: the message begins with NUL"),
            ("POST", INBOX + "/messages", MAIL * 2000, "413 too_large"),
            ("POST", INBOX + "/messages", iter([MAIL * 1000] * 3), "413 too_large"),
            ("POST", INBOX + "/messages?received=2021-02-29T00:00:00Z", MAIL, "400 invalid"),
            ("POST", INBOX + "/messages?received=9999-12-31T23:59:59-23:59", MAIL, "400 invalid"),
            ("POST", KIM + "/uploads", iter([MAIL]), "400 invalid: an upload needs a Content-Length"),
            ("POST", "/v1/jobs", {**expunge, "mailbox": ""}, "400 invalid: mailbox is empty"),
            ("POST", "/v1/jobs", {**expunge, "mailbox": None}, "400 invalid: mailbox must be a string"),
            ("POST", "/v1/jobs", {**expunge, "folder": "Old"}, '400 invalid: "folder" is no argument'),
            ("POST", "/v1/jobs", {"kind": "scrub"}, "400 invalid: give either name or all"),
            ("PUT", "/v1/cluster/marks/other", None, "400 invalid: the marks of this release are"),
        ]:
            self.assertEqual(self.api.refusal(method, target, body)[: len(refusal)], refusal, (method, target))
        self.assertEqual(self.server.messages("kim"), [MAIL])

    def test_a_body_that_is_cut_short_stores_nothing(self):
        for target in (INBOX + "/messages", KIM + "/uploads", KIM + "/submissions?from=&to=a@example.org"):
            with self.api.connect() as connection:
                connection.sendall(b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (target.encode(), len(MAIL) + 1, MAIL))
        wait_until(lambda: self.server.log().count("the body ends early") == 3)
        self.assertEqual((self.server.messages("kim"), self.api.ok("GET", KIM + "/uploads"), self.api.ok("GET", "/v1/submissions")), ([], [], []))

    def test_mail_and_json_as_they_are_saved_count_as_clean_ones(self):
        saved = b"\xef\xbb\xbfFrom lee Thu Jan  1 00:00:00 2020\n" + MAIL.replace(b"\r\n", b"\n")
        self.api.ok("POST", INBOX + "/messages", iter(saved[at : at + 1] for at in range(len(saved))))
        upload = self.api.ok("POST", KIM + "/uploads", saved)
        self.api.ok("POST", f"{KIM}/uploads/{upload['id']}/messages", b'\xef\xbb\xbf{\r\n"mailbox": "INBOX"}\r\n')
        self.assertEqual(self.server.messages("kim"), [MAIL] * 2)

    def test_curl_is_invited_to_send_its_body(self):
        command = ["curl", "-s", "--unix-socket", self.api.address, "-H", "Expect: 100-continue", "--expect100-timeout", "600"]
        done = subprocess.run([*command, "--data-binary", "@-", f"http://localhost{INBOX}/messages"], input=MAIL, capture_output=True, timeout=TIMEOUT)
        self.assertEqual(json.loads(done.stdout)["uid"], 1)


class ShortLivedUploads(ApiTest):
    settings = "[uploads]\nlifetime_seconds = 2\npoll_seconds = 1\n"

    def test_one_that_nobody_deletes_expires(self):
        self.assertIn("id", self.api.ok("POST", KIM + "/uploads", MAIL))
        wait_until(lambda: not self.api.ok("GET", KIM + "/uploads"))


class Commands(ApiTest):
    settings = "[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"

    def test_a_server_and_a_store_give_the_same_answers(self):
        self.command("api", "add_message", "name=kim", "mailbox=INBOX", "flags=a", "flags=b", stdin=MAIL)
        self.command("submission", "add", "kim", "--any-sender", "--from", "", "--to", "a+b@example.org", "--hold-for", "900", stdin=MAIL)
        self.command("job", "run", "scrub", "kim")
        commands = [
            ("user", "list"),
            ("user", "quota", "kim"),
            ("user", "quota", "kim", "--exempt", "Nö where"),
            ("user", "purge", "lee"),
            ("job", "list", "--json"),
            ("job", "show", "../x"),
            ("submission", "list"),
            ("learning", "list"),
            ("session", "who"),
            ("api", "list_messages", "name=kim", "mailbox=INBOX", "limit=1"),
            ("api", "get_message", "name=kim", "mailbox=INBOX", "uid=1"),
        ]
        self.server.imap("kim")
        on_store = [self.command(*it) for it in commands]
        self.assertEqual([status for status, _, _ in on_store], [0, 0, 66, 67, 0, 66, 0, 0, 0, 0, 0])
        self.assertEqual((on_store[-1][1].encode(), on_store[-3][1][:14]), (MAIL, "kim\t127.0.0.1:"))
        self.store = ["--server", self.api.address]
        self.assertEqual([self.command(*it) for it in commands], on_store)

    def test_changes_go_through_a_server(self):
        self.store = ["--server", self.api.address]
        self.add_user("lee")
        self.assertEqual(self.command("api", "add_message", "name=lee", "mailbox=INBOX", stdin=MAIL)[0], 0)
        self.assertEqual(self.server.messages("lee"), [MAIL])
        self.assertEqual(self.command("job", "run", "expunge", "lee", "--text", "Hello")[0], 0)
        self.assertEqual(self.server.messages("lee"), [])
        for arguments, status, cause in [
            (["scrub"], os.EX_USAGE, "needs a store"),
            (["api", "other"], os.EX_USAGE, "no operation"),
            (["api", "get_account"], os.EX_USAGE, "name is missing"),
            (["submission", "add", "ann", "--from", "", "--to", "a@example.org"], os.EX_NOUSER, "no such user"),
        ]:
            found, _, complaint = self.command(*arguments, stdin=MAIL)
            self.assertEqual((found, cause in complaint), (status, True), complaint)
        self.server.stop()
        self.assertEqual(self.command("user", "list")[0], os.EX_UNAVAILABLE)


if __name__ == "__main__":
    unittest.main()

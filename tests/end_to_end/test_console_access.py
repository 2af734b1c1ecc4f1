"""Who gets into the console, and what each role may do there and in the API."""

import base64
import http.client
import json
import re
import ssl
import unittest
from contextlib import closing

from rig.checks import TIMEOUT, wait_until
from rig.users import PASSWORD, write_users
from support.admin import Admin, quoted
from support.certificates import make_certificate
from support.console import ROLES, TOKEN_FILES, ConsoleClient, ConsoleTest, mail

KIM = "/v1/accounts/kim"
OVERVIEW = "/console/account?name=kim"

# A new operation is for the full role, until it is entered here.
READ = set("""list_accounts get_account list_changes get_login list_domains list_aliases list_mailboxes get_mailbox get_acl list_uploads
              list_scripts list_jobs get_job list_submissions get_submission get_cluster list_queues list_sessions
              openapi""".split())
SUPPORT = READ | set("list_history trace preview_undo undo get_script set_password set_disabled kick set_quota".split())


class Logins(ConsoleTest):
    def test_the_cookie_is_guarded_holds_no_token_and_opens_only_the_console(self):
        self.start()
        client = ConsoleClient(self.port)
        cookie, *attributes = client.log_in(self.tokens["full"])["Set-Cookie"].split("; ")
        self.assertEqual(attributes, ["Path=/console", "Max-Age=28800", "HttpOnly", "SameSite=Strict"])
        self.assertEqual(client.role(), "full")
        self.assertNotIn(self.tokens["full"], cookie + client.page(OVERVIEW) + self.server.log())
        for target in ("/", "/metrics", KIM, "/console/../v1/accounts"):
            self.assertIn(client.send("GET", target)[0], (401, 404), target)
        self.assertEqual(Admin(self.port, cookie.partition("=")[2]).send("GET", KIM)[0], 401)
        for authorization in ("Bearer " + self.tokens["full"], "Basic " + base64.b64encode(b"x:" + self.tokens["full"].encode()).decode()):
            self.assertIn(b"<h1>Log in", Admin(self.port).send("GET", OVERVIEW, headers={"Authorization": authorization})[1])

        for at in range(cookie.index("=") + 1, len(cookie), 7):
            client.headers["Cookie"] = cookie[:at] + ("e" if cookie[at] == "f" else "f") + cookie[at + 1:]
            self.assertIsNone(client.role(), at)
        client.headers["Cookie"] = f"other=1; restante_console=rival; {cookie}"
        self.assertEqual(client.role(), "full")

    def test_under_tls_the_cookie_is_secure(self):
        certificate = make_certificate(self.directory, "server", "IP:127.0.0.1")
        self.start('tls = true\n[tls]\ncertificate = "server.pem"\nkey = "server.key"\n')
        context = ssl.create_default_context(cafile=certificate)
        with closing(http.client.HTTPSConnection("127.0.0.1", self.port, timeout=TIMEOUT, context=context)) as connection:
            connection.request("POST", "/console/login", "token=" + self.tokens["read"])
            self.assertTrue(connection.getresponse().headers["Set-Cookie"].endswith("; Secure"))

    def test_a_login_holds_on_each_server_for_as_long_as_its_token_is_listed(self):
        self.start()
        client = self.console("support")
        proof = client.proof()
        self.configure('[embedded]\ndirectory = "other"\n' + TOKEN_FILES)
        self.add_user("lee")
        client.address = self.serve("--lmtp", "0", "--admin", "0").addresses["admin"]
        self.assertIn("are ended", client.submit("kick", name="lee", proof=proof))
        self.write_token("support")
        self.assertIsNone(client.role())
        self.assertEqual(client.post("kick", name="lee", proof=proof)[0], 403)
        (self.directory / "read").write_text(self.tokens["support"])
        self.assertEqual(client.role(), "read")
        (self.directory / "read").unlink()
        self.assertEqual(client.send("GET", "/console")[0], 503)

    def test_a_login_expires(self):
        self.start("console_login_seconds = 1\n")
        client = wait_until(lambda: (it := self.console("read")).role() and it)
        wait_until(lambda: client.role() is None)

    def test_a_logout_voids_a_copy_of_its_cookie_and_no_other_login(self):
        self.start()
        client, colleague = self.console("support"), self.console("support")
        self.assertIn("restante_console=; Path=/console; Max-Age=0", client.post("logout", proof=client.proof())[2]["Set-Cookie"])
        self.assertEqual((client.role(), colleague.role()), (None, "support"))

    def test_a_login_leads_only_to_the_console(self):
        self.start()
        for asked, given in [(OVERVIEW, OVERVIEW), ("//far.example/", "/console"), ("https://far.example/console", "/console"),
                             ("/console/..", "/console"), ("/console/\r\nX: y", "/console"), ("/console?a=\r\nX: y", "/console?a=%0D%0AX%3A%20y")]:
            self.assertEqual(ConsoleClient(self.port).log_in(self.tokens["read"], next=asked)["Location"], given)

    def test_a_post_needs_the_proof_of_its_own_login_and_no_other_origin(self):
        self.start()
        client = self.console("full")
        change = {"name": "kim", "disabled": "true"}
        for headers, proof in [({}, ""), ({}, self.console("full").proof()), ({}, client.headers["Cookie"].rpartition(".")[2]),
                               ({"Origin": "http://localhost:1"}, client.proof()), ({"Origin": "null"}, client.proof()),
                               ({"Sec-Fetch-Site": "same-site"}, client.proof())]:
            self.assertEqual(client.post("set_disabled", headers, proof=proof, **change)[0], 403, (headers, proof))
        self.assertEqual(client.send("GET", f"/console/set_disabled?name=kim&disabled=true&proof={client.proof()}")[0], 404)
        self.assertEqual(client.post("set_disabled", proof=client.proof(), more="x" * 20_000, **change)[0], 413)
        self.assertFalse(self.api.ok("GET", KIM)["disabled"])
        self.assertEqual(client.post("set_disabled", {"Origin": "http://localhost"}, proof=client.proof(), **change)[0], 303)
        self.assertTrue(self.api.ok("GET", KIM)["disabled"])

    def test_a_link_cannot_make_up_a_notice(self):
        self.start()
        client = self.console("full")
        self.add_user("lee")
        target = client.post("kick", proof=client.proof(), name="kim")[2]["Location"].partition("#")[0]
        self.assertIn("are ended", client.notices(target))
        self.assertEqual([client.notices(target.replace("ended", "fine")), client.notices(target.replace("=kim", "=lee")),
                          self.console("full").notices(target)], [""] * 3)

    def test_the_admin_socket_has_no_console_and_no_api_for_browsers(self):
        self.start()
        self.assertEqual([self.api.send("GET", OVERVIEW)[0], ConsoleClient(self.api.address).post("login", token=self.tokens["full"])[0]], [404, 404])
        for headers in ({"Origin": "http://localhost:1"}, {"Sec-Fetch-Site": "cross-site"}):
            self.assertEqual(self.api.send("POST", "/v1/accounts", {"name": "lee", "password": "x"}, headers)[0], 403)
            self.assertEqual(self.api.send("GET", "/", headers=headers)[0], 200)
        self.assertEqual(self.ok("user", "list"), "kim\n")

    def test_without_tokens_there_is_no_console(self):
        self.assertEqual(Admin(self.serve("--lmtp", "0", "--admin", "0").addresses["admin"]).send("GET", "/console")[0], 404)


class Roles(ConsoleTest):
    def test_each_operation_is_refused_to_the_roles_below_its_own(self):
        self.start()
        operations = self.api.operations()
        self.assertLess(SUPPORT, {it["operationId"] for _, _, it in operations})
        for role, allowed in [("read", READ), ("support", SUPPORT), ("full", {it["operationId"] for _, _, it in operations})]:
            api = Admin(self.port, self.tokens[role])
            passed = {it["operationId"] for method, path, it in operations if api.send(method, re.sub("[{}]", "", path))[0] != 403}
            self.assertEqual(passed, allowed, role)

    def test_the_console_offers_and_runs_only_what_a_role_may_do(self):
        self.start()
        self.api.ok("PUT", KIM + "/scripts/main", b"keep;")
        self.lose(self.server.imap("kim"), "one")
        forms = {"set_password": {"password": "new", "again": "new"}, "set_disabled": {"disabled": "true"}, "kick": {}, "set_quota": {"messages": "1"}}
        pages = [f"/console/{it}" for it in ("history?name=kim", "trace?name=kim", "undo?name=kim", "script?name=kim&script=main")]
        for role in ROLES:
            client, may = self.console(role), role != "read"
            self.assertEqual(set(client.forms(OVERVIEW)), {"logout", *(forms if may else ())}, role)
            for page in pages:
                self.assertEqual((client.send("GET", page)[0], page.replace("&", "&#38;") in client.page(OVERVIEW)), (200, True) if may else (403, False), (role, page))
            self.assertEqual('name="search"' in client.page(pages[2]), role == "full")
            for _, _, it in self.api.operations():
                if it["operationId"] not in forms:
                    self.assertEqual(client.post(it["operationId"], proof=client.proof(), name="kim")[0], 404, it["operationId"])

        client, before = self.console("read"), self.api.ok("GET", KIM)
        undo = self.console("full").forms("/console/undo?name=kim&since=1h")["run_undo"]
        for action, fields in {**forms, "run_undo": undo}.items():
            self.assertEqual(client.post(action, **{**fields, "name": "kim", "proof": client.proof()})[0], 403, action)
        self.assertEqual((self.api.ok("GET", KIM), self.server.messages("kim")), (before, []))

    def test_support_learns_nothing_of_what_a_mail_says(self):
        self.start()
        self.server.lmtp().deliver(mail("one", "Private"), "kim")
        self.events("delivery")
        self.lose(self.server.imap("kim"))
        for role in ("support", "full"):
            api, client, may = Admin(self.port, self.tokens[role]), self.console(role), role == "full"
            self.assertEqual([it["subject"] for it in api.ok("GET", KIM + "/trace?query=one@far.example")["mails"]], ["Private" if may else None])
            self.assertEqual("Private" in client.page("/console/trace?name=kim&query=one@far.example"), may)
            self.assertNotIn("Private", json.dumps(api.ok("GET", KIM + "/history")) + client.page("/console/history?name=kim"))
            self.assertEqual(api.send("GET", KIM + "/undo?since=1h&search=zebra")[0], 200 if may else 403)
            self.assertEqual("run_undo" in client.forms("/console/undo?name=kim&since=1h&search=zebra"), may)

        self.assertEqual(Admin(self.port, self.tokens["support"]).send("POST", KIM + "/undo", {"since": "1h", "search": "zebra"})[0], 403)
        undo, client = self.console("full").forms("/console/undo?name=kim&since=1h&search=zebra")["run_undo"], self.console("support")
        self.assertIn("full role", client.submit("run_undo", **{**undo, "proof": client.proof()}))
        self.assertEqual(self.server.messages("kim"), [])

    def test_support_cannot_reset_the_password_of_a_master_user(self):
        self.start('[auth]\nmaster_users = ["boss", "chef@xn--bcher-kva.example"]\n')
        api, client = Admin(self.port, self.tokens["support"]), self.console("support")
        for name in ("boss", "chef@bücher.example"):
            self.add_user(name)
        for name in ("boss", "BOSS", "chef@bücher.example", "chef@xn--bcher-kva.example"):
            self.assertRegex(api.refusal("PUT", f"/v1/accounts/{quoted(name)}/password", {"password": "new"}), "^403 .*master user")
            self.assertNotIn("set_password", client.forms("/console/account?name=" + quoted(name)))
            self.assertIn("master user", client.submit("set_password", name=name, password="new", again="new"))
        for name in ("boss", "chef@xn--bcher-kva.example"):
            self.server.imap().ok(f'LOGIN "kim*{name}" {PASSWORD}')
        self.assertIn("is reset", self.console("full").submit("set_password", name="boss", password="new", again="new"))


class Pages(ConsoleTest):
    def test_an_undo_is_not_run_once_its_preview_is_outdated(self):
        self.start()
        imap, client = self.server.imap("kim"), self.console("support")
        imap.run("CREATE Work")
        imap.append("INBOX", mail("copied"))
        imap.run("SELECT INBOX", "COPY 1 Work")
        self.lose(imap, "lost")
        undo = client.forms("/console/undo?name=kim&since=1h")["run_undo"]
        imap.ok("DELETE Work")
        self.assertIn("has changed since the preview", client.submit("run_undo", **undo))
        self.assertEqual(self.server.messages("kim"), [])

    def test_long_lists_go_on(self):
        names = [f"user{number:02}" for number in range(60)]
        write_users(self.directory / "users", names)
        self.start('[auth]\npasswd_file = "users"\n')
        mta, client = self.server.lmtp(), self.console("support")
        for name in names:
            mta.deliver(mail(name), name)
            mta.deliver(mail(name), "kim")
        self.events("delivery", 60)

        def with_more(target, label):
            first = client.page(target)
            return first, client.page(re.search(f'href="([^"]*)">{label}', first)[1].replace("&#38;", "&"))

        pages = with_more("/console?prefix=user", "More accounts")
        self.assertEqual([re.findall(r"<bdi>(\w+)", it) for it in pages], [names[:50], names[50:]])
        pages = with_more("/console/history?name=kim&kind=delivery", "Show more")
        self.assertEqual([re.findall(r"<bdi>(\w+)@far", it) for it in pages], [names[:9:-1], names[::-1]])

    def test_an_odd_account_or_request_is_told_in_words(self):
        write_users(self.directory / "users", ["listed"])
        self.start('[auth]\npasswd_file = "users"\n')
        client = self.console("full")
        for name in ("listed", "%23public"):
            for page in ("account?", "history?", "trace?query=a@b&", "undo?since=1h&"):
                status, body, _ = client.send("GET", f"/console/{page}name={name}")
                self.assertEqual((status, b"role=alert" in body), (200, False), (name, page))
        self.assertIn("Change it there", client.page("/console/account?name=listed"))
        self.assertEqual(self.ok("user", "list"), "kim\n")
        for target, words in [("account?name=nobody", "no such user"), ("account", "name is missing"), ("account?name=%ff%00", "no such user"),
                              ("other", "no such page"), ("?prefix=a+b", "no spaces"), ("history?name=kim&kind=x", "kind must be"),
                              ("script?name=kim&script=none", "cannot be shown"), ("undo?name=kim&since=", "say since when")]:
            self.assertIn(words, client.notices("/console/" + target), target)
        self.assertIn("not UTF-8", client.submit("set_password", name="kim", password=b"\xff", again=b"\xff"))
        self.assertIn("at least one", client.submit("set_quota", name="kim"))


if __name__ == "__main__":
    unittest.main()

"""Each task of the console, in headless Chromium."""

import html
import http.server
import threading
import unittest

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from rig.checks import wait_until
from rig.imap import literal
from rig.users import PASSWORD, write_users
from support.admin import quoted
from support.browser import requests_of, set_screen, start_browser
from support.console import ConsoleTest, mail

KIM = "/v1/accounts/kim"
MARKUP = "\"'><img/src=x/onerror=document.title=1>&amp;"
PHONE = 360


class BrowserTest(ConsoleTest):
    """It uses the mouse. Each page that it comes to must fit a phone, and load nothing."""

    def setUp(self):
        super().setUp()
        write_users(self.directory / "users", ["listed"])
        self.start('[auth]\npasswd_file = "users"\n')
        self.origin = f"http://127.0.0.1:{self.port}"
        self.browser = self.enterContext(start_browser(logs_requests=True))
        self.browser.get(self.origin + "/healthz")
        requests_of(self.browser)  # Those of its start page.

    def visit(self, path):
        self.browser.get(self.origin + path)
        self.check_page()

    def check_page(self):
        browser = self.browser
        self.assertEqual(browser.find_elements(By.CSS_SELECTOR, "img, script, link, iframe, [src], [onerror]"), [])
        targets = browser.execute_script("return [...document.querySelectorAll('a, form')].map(it => it.href ?? it.action)")
        self.assertEqual([it for it in targets + requests_of(browser) if not it.startswith(self.origin + "/console")], [])
        for width in (PHONE, 1200):
            set_screen(browser, width)
            wait_until(lambda width=width: browser.execute_script("return innerWidth") == width)
            self.assertEqual(browser.execute_script("const all = document.documentElement; return all.scrollWidth - all.clientWidth"), 0, browser.current_url)

    def text(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector).text

    def field(self, label):
        return self.browser.find_element(By.XPATH, f'//label[normalize-space(span) = "{label}" or normalize-space() = "{label}"]/*[@name]')

    def fill(self, label, text):
        self.field(label).clear()
        self.field(label).send_keys(text)

    def choose(self, label, text):
        self.field(label).send_keys(text)

    def activate(self, element):
        element.click()

    def press(self, label, within=""):
        """A link or a button, which leads to another page."""
        self.browser.execute_script("window.isOld = true")
        self.activate(self.browser.find_element(By.XPATH, f'{within}//*[self::a or self::button][normalize-space() = "{label}"]'))
        wait_until(lambda: self.browser.execute_script("return !window.isOld && document.readyState == 'complete'"))
        self.check_page()

    def log_in(self, role, path="/console"):
        self.visit(path)
        self.fill("Token", self.tokens[role])
        self.press("Log in")

    def notice(self, card):
        return self.text(f"#{card} .notice")


class Tasks(BrowserTest):
    def test_an_account_is_found_and_shown(self):
        self.add_user("kimberly")
        self.add_user("lee")
        self.api.ok("PATCH", KIM + "/quota", {"messages": 4})
        self.api.ok("PUT", KIM + "/scripts/main?activate=true", b"# Mine\nkeep;")
        client = self.server.imap("kim")
        client.ok("CREATE Work")
        client.append("Work", mail("one"))

        self.visit("/console")
        self.fill("Token", "x" * 32)
        self.press("Log in")
        self.assertEqual(self.notice("login"), "That token is not valid.")
        self.fill("Token", self.tokens["support"])
        self.press("Log in")
        for typed, found in [("listed", "listed no mail yet"), (" KI", "kim\nkimberly")]:
            self.fill("The name, or its start", typed)
            self.press("Find")
            self.assertEqual(self.text(".names"), found)
        self.press("kim")
        self.assertIn("1 of 4 (25%)", self.text("#quota"))
        self.assertIn(f"Work 1 {len(mail('one'))} bytes", self.text("#folders"))
        self.assertRegex(self.text("#sessions"), r"(?s)^Sessions on this server.*more on other servers.*imap 127\.0\.0\.1:")
        self.press("main")
        self.assertEqual(self.text("pre"), "# Mine\nkeep;")

        self.events("login")
        self.press("History")
        self.assertRegex(self.text("#history table"), r"(?s)Script read.*Folder created\s+folder Work.*Account created")
        self.choose("What", "Logged")
        self.press("Filter")
        self.assertEqual([it.text for it in self.browser.find_elements(By.CSS_SELECTOR, "#history td > b")], ["Logged in"])
        self.press("Status")
        self.assertIn("(this one)", self.text("#servers"))
        self.press("Log out")
        self.visit("/console/account?name=kim")
        self.assertEqual((self.text("h1"), self.browser.get_cookies()), ("Log in", []))

    def test_a_mail_is_traced_and_brought_back(self):
        self.server.lmtp().deliver(mail("one", "Private"), "kim")
        self.events("delivery")
        self.lose(self.server.imap("kim"), "other")
        self.log_in("support", "/console/account?name=kim")
        self.press("Trace")
        self.fill("Sender, Message-ID or queue id", "none@far.example")
        self.press("Trace", "//form")
        self.assertIn("knows no such mail", self.text("#trace"))
        self.fill("Sender, Message-ID or queue id", "<one@far.example>")
        self.press("Trace", "//form")
        self.assertRegex(self.text("#mail1"), r"(?s)Removed, and kept for undo.*Delivered.*Removed")
        self.assertNotIn("Private", self.browser.page_source)
        self.press("Bring it back…")
        self.assertIn("INBOX 1 0 0", self.text("#preview"))
        self.assertEqual(self.server.messages("kim"), [])
        self.press("Run this undo")
        self.assertEqual(self.notice("undo"), "1 message brought back.")
        (restored,) = self.server.messages("kim")
        self.assertTrue(restored.endswith(mail("one", "Private")))

    def test_a_session_is_undone_from_its_row_of_the_history(self):
        own, thief = self.server.imap("kim"), self.server.imap("kim")
        own.ok("CREATE Work")
        own.append("Work", mail("work"))
        self.lose(own, "own")
        thief.ok("DELETE Work")
        self.events("delete")
        self.log_in("support", "/console/history?name=kim")
        self.press("Undo this session…", '//tr[contains(., "Folder deleted")]')
        self.assertIn("Work made anew 1 0 0", self.text("#preview"))
        self.press("Run this undo")
        self.assertEqual(self.notice("undo"), "1 message brought back, 1 folder made anew.")
        self.assertEqual((own.select("Work"), own.select("INBOX")), (1, 0))

    def test_an_undo_runs_what_its_preview_has_shown(self):
        client = self.server.imap("kim")
        self.lose(client, "early")
        self.log_in("support", "/console/undo?name=kim")
        self.fill("Removed since", "yesterday")
        self.press("Preview")
        self.assertIn("since must be an age such as", self.notice("preview"))
        self.fill("Removed since", "1h")
        self.press("Preview")
        self.assertIn("INBOX 1 0 0", self.text("#preview"))
        self.assertRegex(self.browser.find_element(By.CSS_SELECTOR, "#preview [name=since]").get_attribute("value"), r"^\d{4}-.*Z$")
        self.lose(client, "late")
        self.press("Run this undo")
        self.assertEqual(self.server.messages("kim"), [mail("early")])

    def test_a_password_is_reset_and_a_reload_repeats_nothing(self):
        client = self.server.imap("kim")
        self.log_in("support", "/console/account?name=kim")
        for again, notice in [("other", "the two passwords differ"), ("nëw + 100%", "The password is reset")]:
            self.fill("New password", "nëw + 100%")
            self.fill("Once more", again)
            self.press("Reset password")
            self.assertIn(notice, self.notice("login"))
        client.wait_for("BYE")
        self.browser.refresh()
        self.assertEqual(self.server.log().count('event=admin_request operation="set_password"'), 1)
        self.assertEqual(self.server.imap().refusal(f"LOGIN kim {PASSWORD}"), "NO AUTHENTICATIONFAILED")
        self.server.imap().ok(b"LOGIN kim" + literal("nëw + 100%"))
        self.press("History")
        self.assertRegex(self.text("#history"), r"Password reset\s+support role\s+console from 127\.0\.0\.1")

    def test_a_user_is_kicked_disabled_and_allowed_again(self):
        client = self.server.imap("kim")
        self.log_in("support", "/console/account?name=kim")
        self.press("End sessions on all servers")
        self.assertIn("are ended", self.notice("sessions"))
        client.wait_for("BYE")
        self.press("Disable logins")
        self.assertIn("logins disabled", self.text("main > header"))
        self.assertRegex(self.server.imap().refusal(f"LOGIN kim {PASSWORD}"), "^NO")
        self.press("Allow logins")
        self.assertEqual(self.notice("login"), "Logins are allowed again.")
        self.server.imap("kim")
        self.press("History")
        self.assertRegex(self.text("#history table"), "(?s)Logins allowed.*Logins disabled.*Sessions ended")

    def test_a_quota_is_changed(self):
        self.api.ok("PATCH", KIM + "/quota", {"messages": 7})
        self.log_in("support", "/console/account?name=kim")
        self.fill("New size limit", "5")
        self.press("Change quota")
        self.assertIn("with a unit, such as 500M", self.notice("quota"))
        self.assertEqual(self.field("New size limit").get_attribute("value"), "5")
        self.fill("New size limit", "5 GiB")
        self.press("Change quota")
        self.assertIn("0 bytes of 5.0 GiB", self.text("#quota"))
        quota = self.api.ok("GET", KIM)["quota"]
        self.assertEqual((quota["bytes"]["limit"], quota["messages"]["limit"]), (5 << 30, 7))


class TasksByKeyboard(Tasks):
    """The same, with no click and no focus that Tab does not give."""

    def type(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def tab_to(self, element):
        for _ in range(100):
            if self.browser.switch_to.active_element == element:
                return self.assertNotEqual(element.value_of_css_property("outline-style"), "none")
            self.type(Keys.TAB)
        self.fail("Tab does not reach " + element.get_attribute("outerHTML"))

    def fill(self, label, text):
        self.tab_to(self.field(label))
        self.type(Keys.END, Keys.BACKSPACE * len(self.field(label).get_attribute("value")), text)

    def choose(self, label, text):
        self.tab_to(self.field(label))
        self.type(text)

    def activate(self, element):
        self.tab_to(element)
        self.type(Keys.ENTER)


class Hostility(BrowserTest):
    def test_what_users_and_senders_have_named_stays_text(self):
        long = MARKUP.replace("/", " ") + "x" * 60
        name = self.add_user(MARKUP)
        account = "/v1/accounts/" + quoted(name)
        script = f"# </pre>{long}\nkeep;"
        self.api.ok("PUT", f"{account}/scripts/{quoted(long)}", script.encode())
        self.api.ok("POST", account + "/app-passwords", {"label": MARKUP})
        client = self.server.imap()
        client.run(b'ID ("name"' + literal(MARKUP) + b")", b"LOGIN" + literal(name) + literal(PASSWORD))
        in_utf7 = literal(long.replace("&", "&-"))
        client.run(b"CREATE" + in_utf7, b"APPEND" + in_utf7 + literal(mail("one", long)))
        wait_until(lambda: len(self.api.ok("GET", account + "/history?kind=login&kind=append")["events"]) == 2)

        self.log_in("full")
        self.fill("The name, or its start", MARKUP[:9])
        self.press("Find")
        self.visit(self.browser.find_element(By.CSS_SELECTOR, ".names a").get_dom_attribute("href"))
        self.assertEqual((self.text("h1"), self.browser.title), (MARKUP, f"Overview: {MARKUP} – Restante"))
        for card, text in [("folders", long), ("scripts", long), ("login", MARKUP)]:
            self.assertIn(text, self.text("#" + card))
        self.fill("New message limit", MARKUP)
        self.press("Change quota")
        self.assertEqual(self.field("New message limit").get_attribute("value"), MARKUP)
        self.visit(self.browser.find_element(By.CSS_SELECTOR, "#scripts a").get_dom_attribute("href"))
        self.assertEqual(self.text("pre"), script)
        self.press("History")
        self.assertIn("client " + MARKUP, self.text("#history"))
        self.press("Trace")
        self.fill("Sender, Message-ID or queue id", "one@far.example")
        self.press("Trace", "//form")
        self.assertIn(f"Subject\n{long}\n", self.text("#mail1"))
        self.assertIn("In " + long, self.text("#mail1"))

        client.ok(b"DELETE" + in_utf7)
        self.press("Undo")
        self.fill("Removed since", "1h")
        self.fill("From folder", long)
        self.press("Preview")
        self.assertIn(long, self.text("#preview"))
        self.press("Run this undo")
        self.assertEqual(self.notice("undo"), "1 message brought back, 1 folder made anew.")

    def serve_page(self, markup):
        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                self.send_response(200)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(markup.encode())

            def log_message(self, *_):
                pass

        server = self.enterContext(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"

    def test_a_page_on_another_port_changes_nothing(self):
        self.log_in("full")
        cookie = self.browser.get_cookie("restante_console")
        for action, fields in [
            ("/console/set_disabled", {"name": "kim", "disabled": "true", "proof": self.console("read").proof()}),
            ("/console/login", {"token": self.tokens["read"]}),
            ("/console/logout", {}),
        ]:
            inputs = "".join(f'<input name={name} value="{html.escape(value)}">' for name, value in fields.items())
            self.browser.get(self.serve_page(f'<form method=post action="{self.origin}{action}">{inputs}</form><script>document.forms[0].submit()</script>'))
            wait_until(lambda: self.browser.current_url.startswith(self.origin))
            self.assertIn("another site has sent this form", self.text("main"))
        self.assertEqual((self.api.ok("GET", KIM)["disabled"], self.browser.get_cookie("restante_console")), (False, cookie))
        self.assertNotIn("admin_request", self.server.log())


if __name__ == "__main__":
    unittest.main()

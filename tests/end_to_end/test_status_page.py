"""The status page, in headless Chromium."""

import os
import unittest

from selenium.webdriver.common.by import By

from rig.checks import wait_until
from support.admin import AdminTest
from support.browser import start_browser

MARKUP = "<img/src=x/onerror=document.title=1>&amp;"


class StatusPage(AdminTest):
    def test_it_shows_the_server_at_work_and_keeps_text_as_text(self):
        token = self.write_token("read")
        self.configure('hostname = "<b>mail</b>"\n[embedded]\ndirectory = "data"\n[admin]\nread_token_file = "read"\ninterval_seconds = 1\n')
        self.add_user(MARKUP)
        self.command("deliver", MARKUP, stdin=b"Subject: x\n\n" + b"line\n" * 100_000)
        (chunk,) = (it for it in self.data.glob("chunks/*/*"))
        chunk.write_bytes(b"rot")
        self.add_user("kim")
        server = self.serve("--imap", "0", "--lmtp", "0", "--admin", "0")
        self.assertEqual(self.command("job", "run", "scrub", MARKUP)[0], os.EX_DATAERR)
        browser = self.enterContext(start_browser())
        mta = server.lmtp()

        def has_drawn_a_delivery():
            mta.deliver(b"Subject: x\r\n\r\n", "kim")
            browser.get(f"http://anyone:{token}@127.0.0.1:{server.addresses['admin']}/")
            return browser.execute_script("return document.querySelector('figure .line0')?.getBBox().height")

        wait_until(has_drawn_a_delivery)
        browser.execute_script("window.stop()")  # It would refresh itself under the checks.
        shown = {it.get_attribute("id"): it.text for it in browser.find_elements(By.TAG_NAME, "section")}
        for section, text in [
            ("activity", "Delivery time"),
            ("servers", "<b>mail</b> (this one)"),
            ("servers", f"lmtp=127.0.0.1:{server.addresses['lmtp']}"),
            ("queues", "submissions 0 0"),
            ("storage", "GiB\nMigration none"),
            ("jobs", f"scrub {MARKUP} done"),
            ("findings", f'wrong damaged_message account="{MARKUP}"'),
        ]:
            self.assertIn(text, shown[section])
        self.assertEqual(browser.title, "Restante on <b>mail</b>")
        self.assertIn("Ready", browser.find_element(By.TAG_NAME, "header").text)
        self.assertEqual(browser.find_elements(By.CSS_SELECTOR, "img, script, link, form"), [])
        self.assertEqual([it.get_dom_attribute("href") for it in browser.find_elements(By.TAG_NAME, "a")], ["/console"])
        self.assertEqual(browser.execute_script("return performance.getEntriesByType('resource').length"), 0)
        for width in (1280, 500):
            browser.set_window_size(width, 900)
            wait_until(lambda width=width: browser.execute_script("return innerWidth") == width)  # The page hears of it later.
            self.assertLessEqual(browser.execute_script("return document.documentElement.scrollWidth"), width)


if __name__ == "__main__":
    unittest.main()

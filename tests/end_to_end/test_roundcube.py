"""Roundcube's filter and vacation pages in Chromium, and what their rules then do behind a real Postfix."""

import smtplib
import unittest

from selenium.webdriver.support.select import Select

from rig.checks import wait_until
from rig.postfix import Postfix
from support.filtering import KIM, FilterTest, letter
from support.roundcube import Webmail

ANN = "ann@example.org"
SETTINGS = """
$config['imap_host'] = '127.0.0.1:{imap}';
$config['managesieve_host'] = '127.0.0.1:{sieve}';
$config['managesieve_vacation'] = 1;
$config['plugins'] = ['managesieve'];
"""


class Roundcube(FilterTest):
    def test_its_rules_work(self):
        self.directory.chmod(0o711)
        postfix = Postfix(self.directory / "postfix")
        self.start(f'[submission]\nrelay = "127.0.0.1:{postfix.port}"\ntls = "none"\n', "--sieve", "0")
        self.add_user(ANN)
        self.client.run("CREATE Bills", "SUBSCRIBE Bills")
        postfix.configure(f"virtual_mailbox_domains = example.org\nvirtual_transport = lmtp:inet:127.0.0.1:{self.server.addresses['lmtp']}\n"
                          "lmtp_host_lookup = native\n")
        self.enterContext(postfix)
        webmail = Webmail(self, SETTINGS.format(**self.server.addresses))
        url, browser, shown, field = webmail.url, webmail.browser, webmail.shown, webmail.field

        def save(text):
            browser.execute_script("rcmail.command('plugin.managesieve-save')")
            wait_until(lambda: text in self.command("sieve", "get", KIM, "roundcube")[1], lambda: browser.page_source)

        webmail.log_in(KIM)
        browser.get(url + "?_task=settings&_action=plugin.managesieve")
        shown("a.create:not(.disabled)")
        browser.execute_script("rcmail.command('plugin.managesieve-add')")
        browser.switch_to.frame("filter-box")
        field("_name").send_keys("Bills")
        shown(".multi-input input").send_keys("Rechnung für")
        Select(field("_action_mailbox[0]")).select_by_value("Bills")
        save('fileinto "Bills"')

        browser.get(url + "?_task=settings&_action=plugin.managesieve-vacation")
        field("vacation_subject").send_keys("Away")
        field("vacation_reason").send_keys("Back in März")
        Select(field("vacation_status")).select_by_value("on")
        save("vacation ")

        with smtplib.SMTP("127.0.0.1", postfix.port, "client.invalid", timeout=30) as mta:
            for subject in "=?utf-8?Q?Rechnung_f=C3=BCr?= Mai", "Lunch":
                mta.sendmail(ANN, KIM, letter(subject))
        wait_until(lambda: self.subjects("INBOX") == ["Lunch"] and self.subjects("Bills") == ["Rechnung für Mai"], postfix.log)
        self.client = self.server.imap(ANN)
        [reply] = wait_until(lambda: self.stored("INBOX"), postfix.log)
        self.assertEqual((reply["Subject"], reply.get_content().strip(), reply["Return-Path"]), ("Away", "Back in März", "<>"))
        self.assertEqual(len(self.command_json("submission", "list")), 1)


if __name__ == "__main__":
    unittest.main()

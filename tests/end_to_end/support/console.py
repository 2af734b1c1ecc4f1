"""The base of the console's tests, and a client of it that is no browser."""

import html
import re
import urllib.parse

from rig.admin import AdminClient
from rig.checks import wait_until
from rig.imap import literal
from support.admin import AdminTest

ROLES = ("read", "support", "full")
TOKEN_FILES = '[admin]\ntoken_file = "full"\nsupport_token_file = "support"\nread_token_file = "read"\n'


def mail(name, subject=None):
    return f"Message-ID: <{name}@far.example>\r\nSubject: {subject or name}\r\n\r\nAbout the {name}zebra.\r\n".encode()


class ConsoleClient(AdminClient):
    """It names no origin, so only the cookie and a form's own fields speak for it."""

    def log_in(self, token, headers=None, **fields):
        """Returns the fields of the answer."""
        _, _, answer = self.post("login", headers, token=token, **fields)
        if "Set-Cookie" in answer:
            self.headers["Cookie"] = answer["Set-Cookie"].partition(";")[0]
        return answer

    def post(self, action, headers=None, **fields):
        return self.send("POST", "/console/" + action, urllib.parse.urlencode(fields).encode(), headers)

    def page(self, target):
        return self.send("GET", target)[1].decode()

    def role(self):
        """None unless it is logged in."""
        found = re.search(r">(\w+) role<", self.page("/console"))
        return found and found[1]

    def forms(self, target):
        """The hidden fields of each form that posts, by its action."""
        return {action: {name: html.unescape(value) for name, value in re.findall(r'type=hidden name="(\w+)" value="(.*?)"', inner)}
                for action, inner in re.findall(r'<form method=post action="/console/(\w+)">(.*?)</form>', self.page(target))}

    def proof(self):
        return self.forms("/console")["logout"]["proof"]

    def submit(self, action, **fields):
        """Returns the notices of the page that the form leads to."""
        status, body, answer = self.post(action, **{"proof": self.proof(), **fields})
        assert status == 303, (status, body)
        return self.notices(answer["Location"].partition("#")[0])

    def notices(self, target):
        return html.unescape(" ".join(re.findall(r'<p class="notice.*?>(.*?)</p>', self.page(target))))


class ConsoleTest(AdminTest):
    def start(self, settings=""):
        """The settings begin in the section [admin]."""
        self.tokens = {role: self.write_token(role) for role in ROLES}
        self.configure_embedded(TOKEN_FILES + settings)
        self.add_user("kim")
        self.server = self.serve("--imap", "0", "--lmtp", "0", "--admin", "0")
        self.port = self.server.addresses["admin"]
        self.api = self.admin_of(self.server)

    def console(self, role):
        client = ConsoleClient(self.port)
        client.log_in(self.tokens[role])
        return client

    def events(self, kind, count=1):
        """Some are noted in the background."""
        return wait_until(lambda: (found := self.api.ok("GET", f"/v1/accounts/kim/history?kind={kind}")["events"])[count - 1:] and found)

    def lose(self, client, *names):
        """Puts mail into the INBOX, and removes all that is there."""
        for name in names:
            client.ok(b"APPEND INBOX" + literal(mail(name)))
        client.run("SELECT INBOX", r"STORE 1:* +FLAGS (\Deleted)", "CLOSE")

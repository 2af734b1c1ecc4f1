"""A small IMAP server on loopback, of which a test replaces any answer with an odd one."""

import base64
import re
import socket
import socketserver
import ssl
import threading

from rig.checks import TIMEOUT
from rig.connection import as_bytes
from rig.users import PASSWORD

DATE = '" 4-Feb-2024 08:00:00 +0100"'


def mail(uid, size=0):
    return b"Subject: %d\r\n\r\n" % uid + (b"%062d\r\n" % uid) * (1 + size // 64)


def server_literal(data):
    return b"{%d}\r\n%s" % (len(data), data)


class Hangup(Exception):
    """Raised by an answer, to drop the connection."""


class Session(socketserver.BaseRequestHandler):
    def handle(self):
        self.script = self.server.script
        self.script.connections += 1
        self.request.settimeout(TIMEOUT)
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.is_secure, self.file = False, self.request.makefile("rb")
        try:
            self.send(self.script.greeting)
            while True:
                self.tag, self.command = self.read_command().split(" ", 1)
                self.script.commands.append(self.command)
                verb, _, arguments = self.command.removeprefix("UID ").partition(" ")
                reply = getattr(self.script, "on_" + verb.lower())(self, arguments)
                if verb != "STARTTLS" or reply:
                    self.send(f"{self.tag} {reply or 'OK Done'}")
        except (Hangup, OSError):
            pass
        finally:
            self.file.close()
            self.request.close()

    def read_line(self):
        if not (line := self.file.readline()):
            raise Hangup
        return line.decode().removesuffix("\r\n")

    def read_command(self):
        """With each literal put in angle brackets."""
        command = self.read_line()
        while size := re.search(r"\{(\d+)\}$", command):
            self.send("+ Go on")
            command = f"{command[: size.start()]}<{self.file.read(int(size[1])).decode()}>{self.read_line()}"
        return command

    def send(self, *lines):
        self.request.sendall(b"".join(as_bytes(line) + b"\r\n" for line in lines))


class ScriptedImapServer:
    """Each on_VERB sends the untagged responses, and returns the tagged one unless that is OK."""

    def __init__(self, test, host="127.0.0.1"):
        self.greeting = "* OK Ready"
        self.capabilities = "IMAP4rev1 AUTH=PLAIN"
        self.namespaces = None
        self.listed, self.subscribed = ['() "/" INBOX'], []
        self.uid_validity = 7
        self.messages = {uid: mail(uid) for uid in [2, 3, 5, 8, 9]}  # Of every folder.
        self.certificate = None
        self.connections, self.commands, self.logins = 0, [], []

        class Server(socketserver.ThreadingTCPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
            script = self

        server = test.enterContext(Server((host, 0), Session))
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        test.addCleanup(server.shutdown)
        self.port = server.server_address[1]

    def on_capability(self, peer, arguments):
        peer.send(f"* CAPABILITY {self.capabilities}")

    def on_starttls(self, peer, arguments):
        # Anyone on the way could have added the second line.
        peer.send(f"{peer.tag} OK Begin", "* BYE forged")
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.certificate, self.certificate.with_suffix(".key"))
        peer.file.close()
        peer.request = context.wrap_socket(peer.request, server_side=True)
        peer.is_secure, peer.file = True, peer.request.makefile("rb")

    def on_authenticate(self, peer, arguments):
        peer.send("+ ")
        *names, password = base64.b64decode(peer.read_line()).decode().split("\0")
        self.logins.append((*names, peer.is_secure))
        return None if password == PASSWORD else "NO [AUTHENTICATIONFAILED] Wrong password"

    def on_login(self, peer, arguments):
        self.logins.append(arguments)

    def on_noop(self, peer, arguments):
        pass

    def on_namespace(self, peer, arguments):
        peer.send(f"* NAMESPACE {self.namespaces}")

    def on_list(self, peer, arguments):
        peer.send(*(f"* LIST {it}" for it in self.listed))

    def on_lsub(self, peer, arguments):
        peer.send(*(f"* LSUB {it}" for it in self.subscribed))

    def on_examine(self, peer, arguments):
        peer.send(f"* {len(self.messages)} EXISTS", f"* OK [UIDVALIDITY {self.uid_validity}] Valid")

    def on_fetch(self, peer, arguments):
        uids, items = arguments.split(" ", 1)
        ranges = [[int(it) for it in part.replace("*", str(1 << 32)).split(":")] for part in uids.split(",")]
        chosen = [uid for uid in self.messages if any(it[0] <= uid <= it[-1] for it in ranges)]
        if "BODY.PEEK[]" in items:
            return self.send_bodies(peer, chosen)
        return self.send_facts(peer, chosen) if "FLAGS" in items else self.send_uids(peer, chosen)

    def send_uids(self, peer, uids):
        peer.send(*(f"* 1 FETCH (UID {uid})" for uid in uids))

    def send_facts(self, peer, uids):
        peer.send(*(f"* 1 FETCH (UID {uid} FLAGS (\\Seen) INTERNALDATE {DATE} "
                    f"RFC822.SIZE {len(self.messages[uid])})" for uid in uids))

    def send_bodies(self, peer, uids):
        for uid in uids:
            peer.send(b"* 1 FETCH (UID %d BODY[] %s)" % (uid, server_literal(self.messages[uid])))

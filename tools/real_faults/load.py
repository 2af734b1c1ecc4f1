"""Mixed traffic. Clients share accounts and mailboxes, but each message belongs to one of them."""

import base64
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from real_faults.audit import MAILBOXES, State, TrackedMessage, audit_account
from rig.checks import CheckFailed, require, wait_until
from rig.connection import Refused
from rig.imap import Imap, literal, literals_in
from rig.lmtp import Lmtp
from rig.restante import Restante
from rig.users import USERS

ACCOUNTS = USERS[:3]
KEPT = 40  # Messages of one client, so that an audit costs the same in every round.
TEMPORARY = re.compile(r"4\d\d |NO \[UNAVAILABLE\]")


@contextmanager
def attempt(message: TrackedMessage, outcome: State | None) -> Iterator[None]:
    message.possible.add(outcome)
    yield
    message.possible = {outcome}


class Client:
    def __init__(self, server: Restante, user: str, rng: random.Random) -> None:
        self.server, self.user, self.rng = server, user, rng
        self.messages: list[TrackedMessage] = []
        self.counts: Counter[str] = Counter()

    def compose(self) -> TrackedMessage:
        """Most are stored inside a commit, some get a file at once, and a few take several chunks."""
        [size] = self.rng.choices([1_000, 20_000, 300_000, 3_500_000], [300, 60, 20, 1])
        word = f"w{self.rng.getrandbits(80):020x}"
        filling = base64.encodebytes(self.rng.randbytes(size)).decode()
        text = (f"Subject: {word}\nContent-Type: multipart/mixed; boundary=-b\n\n---b\n\n{word}\n---b\n"
                f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{filling}---b--\n")
        self.messages.append(TrackedMessage(word, text.replace("\n", "\r\n").encode()))
        return self.messages[-1]

    def add(self, lmtp: Lmtp, imap: Imap) -> None:
        message, mailbox = self.compose(), self.rng.choice(MAILBOXES)
        with attempt(message, State(mailbox)):
            if mailbox == "INBOX":
                lmtp.deliver_pipelined(message.text, self.user)
            else:
                imap.run(f"APPEND {mailbox}".encode() + literal(message.text))
        self.counts["stored"] += 1

    def change(self, imap: Imap, message: TrackedMessage, state: State, has_too_many: bool) -> None:
        imap.run(f"SELECT {state.mailbox}", f"UID SEARCH BODY {message.word}")
        require(len(imap.hits()) == 1, f"a search for {message.word} in {state.mailbox} finds {imap.hits()}")
        [uid] = imap.hits()
        texts = [text for _, text in literals_in(imap.ask_raw(f"UID FETCH {uid} (ENVELOPE BODY.PEEK[])"))]
        require(texts and texts[-1].endswith(message.text), f"{message.word} does not read as it was sent")
        self.counts["read"] += 1
        if has_too_many:
            with attempt(message, None):
                imap.run(rf"UID STORE {uid} +FLAGS (\Deleted)")
                imap.run(f"UID EXPUNGE {uid}")
            self.messages.remove(message)
            self.counts["expunged"] += 1
        elif self.rng.random() < 0.5:
            with attempt(message, replace(state, is_flagged=not state.is_flagged)):
                imap.run(rf"UID STORE {uid} {'-' if state.is_flagged else '+'}FLAGS (\Flagged)")
            self.counts["flagged"] += 1
        else:
            with attempt(message, replace(state, mailbox=MAILBOXES[state.mailbox == MAILBOXES[0]])):
                imap.run(f"UID MOVE {uid} {MAILBOXES[state.mailbox == MAILBOXES[0]]}")
            self.counts["moved"] += 1

    def step(self, lmtp: Lmtp, imap: Imap) -> None:
        known = [(it, state) for it in self.messages if (state := it.known_state())]
        if not known or self.rng.random() < 0.4:
            self.add(lmtp, imap)
        else:
            self.change(imap, *self.rng.choice(known), has_too_many=len(known) > KEPT)

    def work(self, stop: threading.Event, pause: float) -> None:
        while not stop.is_set():
            try:
                with ExitStack() as session:
                    lmtp = session.enter_context(closing(self.server.lmtp()))
                    imap = session.enter_context(closing(self.server.imap(self.user)))
                    for _ in range(self.rng.randint(1, 100)):
                        if not stop.wait(pause):
                            self.step(lmtp, imap)
            except Refused as refusal:
                require(TEMPORARY.match(str(refusal)), f"an answer is not temporary: {refusal}")
                self.counts["deferred"] += 1
                stop.wait(0.02)
            except ConnectionError:
                self.counts["cut off"] += 1
                stop.wait(0.1)


class Load:
    """The servers must be running when it is made."""

    def __init__(self, servers: Sequence[Restante], rng: random.Random) -> None:
        self.servers = servers
        self.clients = [Client(servers[number % len(servers)], ACCOUNTS[number % len(ACCOUNTS)],
                               random.Random(rng.random())) for number in range(6)]
        self.audited = 0
        for user in ACCOUNTS:
            with closing(servers[0].imap(user)) as client:
                client.run(f"CREATE {MAILBOXES[1]}")

    @contextmanager
    def running(self, pause: float = 0) -> Iterator[threading.Event]:
        """Set the event before a server is killed: its ports may go to another program."""
        stop = threading.Event()
        with ThreadPoolExecutor(len(self.clients)) as threads:
            workers = [threads.submit(it.work, stop, pause) for it in self.clients]
            try:
                yield stop
            finally:
                stop.set()
        for worker in workers:
            worker.result()

    def count(self, name: str) -> int:
        return sum(it.counts[name] for it in self.clients)

    def wait_for(self, name: str) -> float:
        """Until every client has counted one more. Returns the seconds."""
        before = [(it, it.counts[name]) for it in self.clients]
        began = time.monotonic()
        wait_until(lambda: all(it.counts[name] > had for it, had in before), lambda: f"not all have {name}", pause=0.02)
        return time.monotonic() - began

    def audit(self) -> None:
        """The repair ends half-done moves. It fails if anything is damaged."""
        try:
            self.servers[0].program.ok("scrub", "--repair", "--grace=0")
            for user in ACCOUNTS:
                messages = [message for it in self.clients if it.user == user for message in it.messages]
                self.audited += audit_account(self.servers[-1], user, messages)
        except (RuntimeError, Refused, ConnectionError) as failure:
            raise CheckFailed(f"the audit cannot read all mail: {failure}") from failure
        for client in self.clients:
            client.messages = [it for it in client.messages if it.known_state()]

    def summary(self) -> str:
        require(self.count("stored") and self.audited, "no mail has been stored and audited")
        total = sum((it.counts for it in self.clients), Counter(audited=self.audited))
        return ", ".join(f"{count:,} {name}" for name, count in total.items())

"""Mixed traffic. Clients share accounts and mailboxes, but each letter belongs to one of them."""

import base64
import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from real_faults.ledger import BOXES, Broken, Letter, State, audit_account, require
from rig.clients import Imap, Lmtp, Refused, literal, literals_in
from rig.restante import USERS, Restante

ACCOUNTS = USERS[:3]
KEPT = 40  # Letters of one client, so that an audit costs the same in every round.
TEMPORARY = re.compile(r"4\d\d |NO \[UNAVAILABLE\]")


@contextmanager
def attempt(letter: Letter, outcome: State | None) -> Iterator[None]:
    letter.possible.add(outcome)
    yield
    letter.possible = {outcome}


class Client:
    def __init__(self, server: Restante, user: str, draw: random.Random) -> None:
        self.server, self.user, self.draw = server, user, draw
        self.letters: list[Letter] = []
        self.counts: Counter[str] = Counter()

    def compose(self) -> Letter:
        """Most ride in a commit, some get a file at once, and a few take several chunks."""
        [size] = self.draw.choices([1_000, 20_000, 300_000, 3_500_000], [300, 60, 20, 1])
        word = f"w{self.draw.getrandbits(80):020x}"
        filling = base64.encodebytes(self.draw.randbytes(size)).decode()
        text = (f"Subject: {word}\nContent-Type: multipart/mixed; boundary=-b\n\n---b\n\n{word}\n---b\n"
                f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{filling}---b--\n")
        self.letters.append(Letter(word, text.replace("\n", "\r\n").encode()))
        return self.letters[-1]

    def add(self, lmtp: Lmtp, imap: Imap) -> None:
        letter, box = self.compose(), self.draw.choice(BOXES)
        with attempt(letter, State(box)):
            if box == "INBOX":
                lmtp.deliver(self.user, letter.text)
            else:
                imap.run(f"APPEND {box} ".encode() + literal(letter.text))
        self.counts["stored"] += 1

    def change(self, imap: Imap, letter: Letter, state: State, is_crowded: bool) -> None:
        imap.run(f"SELECT {state.box}", f"UID SEARCH BODY {letter.word}")
        require(len(imap.hits()) == 1, f"a search for {letter.word} in {state.box} finds {imap.hits()}")
        [uid] = imap.hits()
        texts = [text for _, text in literals_in(imap.ask(f"UID FETCH {uid} (ENVELOPE BODY.PEEK[])"))]
        require(texts and texts[-1].endswith(letter.text), f"{letter.word} does not read as it was sent")
        self.counts["read"] += 1
        if is_crowded:
            with attempt(letter, None):
                imap.run(rf"UID STORE {uid} +FLAGS (\Deleted)")
                imap.run(f"UID EXPUNGE {uid}")
            self.letters.remove(letter)
            self.counts["expunged"] += 1
        elif self.draw.random() < 0.5:
            with attempt(letter, replace(state, is_flagged=not state.is_flagged)):
                imap.run(rf"UID STORE {uid} {'-' if state.is_flagged else '+'}FLAGS (\Flagged)")
            self.counts["flagged"] += 1
        else:
            with attempt(letter, replace(state, box=BOXES[state.box == BOXES[0]])):
                imap.run(f"UID MOVE {uid} {BOXES[state.box == BOXES[0]]}")
            self.counts["moved"] += 1

    def step(self, lmtp: Lmtp, imap: Imap) -> None:
        known = [(it, state) for it in self.letters if (state := it.known_state())]
        if not known or self.draw.random() < 0.4:
            self.add(lmtp, imap)
        else:
            self.change(imap, *self.draw.choice(known), is_crowded=len(known) > KEPT)

    def work(self, stop: threading.Event, pause: float) -> None:
        while not stop.is_set():
            try:
                with ExitStack() as session:
                    lmtp = session.enter_context(closing(Lmtp(self.server.lmtp)))
                    imap = session.enter_context(closing(Imap(self.server.imap, self.user)))
                    for _ in range(self.draw.randint(1, 100)):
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

    def __init__(self, servers: Sequence[Restante], draw: random.Random) -> None:
        self.servers = servers
        self.clients = [Client(servers[number % len(servers)], ACCOUNTS[number % len(ACCOUNTS)],
                               random.Random(draw.random())) for number in range(6)]
        self.audited = 0
        for user in ACCOUNTS:
            with closing(Imap(servers[0].imap, user)) as client:
                client.run(f"CREATE {BOXES[1]}")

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

    def wait_for(self, name: str, patience: float = 120) -> float:
        """Until every client has counted one more. Returns the seconds."""
        before = [(it, it.counts[name]) for it in self.clients]
        return wait_until(lambda: all(it.counts[name] > had for it, had in before), f"not all have {name}", patience)

    def audit(self) -> None:
        """The repair ends half-done moves. It fails if anything is damaged."""
        try:
            self.servers[0].command("scrub", "--repair", "--grace=0")
            for user in ACCOUNTS:
                letters = [letter for it in self.clients if it.user == user for letter in it.letters]
                self.audited += audit_account(self.servers[-1], user, letters)
        except (RuntimeError, Refused, ConnectionError) as failure:
            raise Broken(f"the audit cannot read all mail: {failure}") from failure
        for client in self.clients:
            client.letters = [it for it in client.letters if it.known_state()]

    def summary(self) -> str:
        require(self.count("stored") and self.audited, "no mail has been stored and audited")
        total = sum((it.counts for it in self.clients), Counter(audited=self.audited))
        return ", ".join(f"{count:,} {name}" for name, count in total.items())


def wait_until(condition: Callable[[], object], complaint: str, patience: float = 120) -> float:
    began = time.monotonic()
    while not condition():
        require(time.monotonic() - began < patience, f"after {patience} s, {complaint}")
        time.sleep(0.02)
    return time.monotonic() - began

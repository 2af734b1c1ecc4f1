"""The work that the comparison times on a new server. Every answer is checked, outside the timing."""

import random
import statistics
from collections.abc import Callable
from contextlib import ExitStack, closing

from deliveries import deliver_all
from filter_rules import FOLDERS, SCRIPT
from measuring import Figures, milliseconds, require, settle, warm
from queries import Query
from rig.connection import Address
from rig.imap import Imap, literals_in
from rig.pop3 import Pop3
from rig.users import USERS

SEARCH = "Warm search, geometric mean, ms"
PHRASE = "Search for a phrase, ms"


class Workloads:
    def __init__(self, addresses: dict[str, Address], messages: list[bytes]) -> None:
        self.imap, self.lmtp, self.messages = addresses["imap"], addresses["lmtp"], messages
        self.pop3 = addresses.get("pop3")
        self.figures: Figures = {}

    def log_in(self, user: str) -> int:
        with closing(Imap(self.imap, user)) as client:
            count = client.select("INBOX")
            client.run("LOGOUT")
            return count

    def deliver(self, name: str, users: list[str]) -> None:
        require(not any(map(self.log_in, users)), "a new INBOX is not empty")
        done = deliver_all([(self.lmtp, it) for it in users], self.messages)
        require(sum(map(self.log_in, set(users))) == len(self.messages), f"{name}: count")
        self.figures[f"Deliveries, {name}, a second"] = done.rate()
        self.figures[f"Their p99 ({name}), ms"] = done.milliseconds(99)
        settle()

    def read(self, client: Imap) -> None:
        self.figures["Login and SELECT, ms"] = warm(lambda: self.log_in(USERS[0]), 101)
        metadata = "FETCH 1:* (FLAGS ENVELOPE BODYSTRUCTURE)"
        self.figures["FETCH of all metadata, the first time, ms"] = milliseconds(lambda: client.run(metadata))
        self.figures["FETCH of all metadata, warm, ms"] = warm(lambda: client.run(metadata))
        require(client.raw_answer().count(b" BODYSTRUCTURE (") == len(self.messages), "metadata")
        self.figures["FETCH of all bodies, ms"] = warm(lambda: client.run("FETCH 1:* BODY.PEEK[]"))
        bodies = [body for _, body in literals_in(client.raw_answer())]
        require(len(bodies) == len(self.messages) and all(map(bytes.endswith, bodies, self.messages)), "bodies")

    def download(self, address: Address) -> None:
        def fetch_all() -> list[bytes]:
            with closing(Pop3(address)) as client:
                client.log_in(USERS[0])
                commands = [f"RETR {it + 1}" for it in range(client.lines("UIDL").count(b"\n"))]
                return [it for at in range(0, len(commands), 32) for it in client.raw_responses(commands[at : at + 32])]

        self.figures["POP3 download of all, ms"] = warm(fetch_all)
        bodies = [it.replace(b"\n.", b"\n") for it in fetch_all()]
        require(len(bodies) == len(self.messages) and all(map(bytes.endswith, bodies, self.messages)), "POP3")

    def deliver_filtered(self, name: str, users: list[str], put_script: Callable[[str, str], None]) -> None:
        with ExitStack() as stack:
            clients = [stack.enter_context(closing(Imap(self.imap, it))) for it in users]
            for user, client in zip(users, clients):
                client.run(*(f"CREATE {it}" for it in FOLDERS))
                put_script(user, SCRIPT)
            settle()
            done = deliver_all([(self.lmtp, it) for it in users], self.messages)
            kept, filed = (sum(it.select(folder) for it in clients) for folder in ("INBOX", FOLDERS[-1]))
        require(filed > 0 and kept + filed == len(self.messages), f"{name}: count")
        self.figures[f"Deliveries with 30 rules, {name}, a second"] = done.rate()

    def run_filtered(self, put_script: Callable[[str, str], None]) -> Figures:
        self.deliver_filtered("1 connection", USERS[:1], put_script)
        self.deliver_filtered("16 connections to 16 accounts", USERS[2:18], put_script)
        return self.figures

    def search(self, client: Imap, queries: list[Query]) -> int:
        """Returns how many hits it missed."""
        times, missed = [], 0
        for query in queries:
            times.append(warm(lambda: client.run(f'SEARCH {query.key} "{query.text}"'), 3))
            missed += len(query.due - set(client.hits()))
        self.figures[SEARCH] = statistics.geometric_mean(times)
        self.figures[PHRASE] = next(spent for spent, it in zip(times, queries) if " " in it.text)
        return missed

    def store(self, client: Imap, name: str, flag: str, depth: int, most: int) -> None:
        numbers = random.Random(2).sample(range(1, len(self.messages) + 1), min(most, len(self.messages)))
        commands = [f"STORE {it} +FLAGS (\\{flag})" for it in numbers]
        spent = sum(milliseconds(lambda: client.run(*commands[at : at + depth])) for at in range(0, len(commands), depth))
        client.run(f"SEARCH {flag}")
        require(client.hits() == sorted(numbers), name)
        self.figures[f"STOREs, {name}, a second"] = 1000 * len(numbers) / spent

    def change(self, client: Imap) -> None:
        self.store(client, "32 pipelined", "Answered", 32, 5000)
        self.store(client, "one at a time", "Flagged", 1, 1000)
        self.figures["STORE of all, ms"] = milliseconds(lambda: client.run(r"STORE 1:* +FLAGS (\Seen)"))
        client.run("SEARCH UNSEEN")
        require(not client.hits(), "STORE of all")
        client.run("CREATE Copies")
        settle()
        self.figures["COPY of all, ms"] = milliseconds(lambda: client.run("COPY 1:* Copies"))
        require(client.number("STATUS Copies (MESSAGES)", r"MESSAGES (\d+)") == len(self.messages), "COPY")
        client.run(r"STORE 1:* +FLAGS.SILENT (\Deleted)")
        settle()
        self.figures["EXPUNGE of all, ms"] = milliseconds(lambda: client.run("EXPUNGE"))
        require(client.select("INBOX") == 0, "EXPUNGE")
        settle()

    def fill(self) -> Imap:
        self.deliver("1 connection", USERS[:1])
        client = Imap(self.imap, USERS[0])
        client.select("INBOX")
        return client

    def run_all(self, queries: list[Query]) -> Figures:
        with closing(self.fill()) as client:
            self.read(client)
            if self.pop3:
                self.download(self.pop3)
            require(self.search(client, queries) == 0, "a search has missed hits")
            self.change(client)
        self.deliver("16 connections to 1 account", [USERS[1]] * 16)
        self.deliver("16 connections to 16 accounts", USERS[2:18])
        return self.figures

"""The one user of an account in a store that is being damaged.

Any command may fail, but whatever is answered must be true: no wrong password, no changed letter, UID or flag, and no
mail or mailbox that is silently missing.
"""

import random
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from real_faults.damage.letters import Letters, word_of
from rig.checks import TIMEOUT, require
from rig.connection import Refused
from rig.imap import Imap, literals_in
from rig.server import Server
from rig.users import PASSWORD

MAILBOXES = ["INBOX", "Work", "Old"]
FOLD_AT = 64  # A mailbox's head passes its messages on to a shard when it has so many.


class Place(NamedTuple):
    mailbox: str
    uid_validity: int
    uid: int


Selected = dict[Place, int]  # The letters of a mailbox.


@dataclass
class Letter:
    places: set[str] = field(default_factory=set)  # Where it is for sure.
    copies: int = 0  # At least.
    is_single: bool = True  # It has never been copied or moved.
    possible_flags: set[str] = field(default_factory=lambda: {r"\Recent", "$Recovered"})


class Witness:
    """Another thread may add to `sent` and `delivered`. After a loss is known, mail may be missing until a restore."""

    def __init__(self, server: Server, user: str, letters: Letters, rng: random.Random,
                 is_loss_known: Callable[[], bool]) -> None:
        self.server, self.user, self.letters, self.rng, self.is_loss_known = server, user, letters, rng, is_loss_known
        self.sent: set[int] = set()
        self.delivered: deque[int] = deque()
        self.known: dict[int, Letter] = defaultdict(Letter)
        self.meanings: dict[Place, int] = {}  # The letter that was served there.
        self.seen: set[Place] = set()
        self.expunged: set[Place] = set()
        self.trace_fields: dict[int, bytes] = {}
        self.expects_old_states = False  # A head that was put back shows its old state to readers until a repair.
        self.may_be_unknown = False  # Several harms can take every trace of a user.

    @contextmanager
    def session(self) -> Iterator[Imap]:
        self._note_deliveries()
        with closing(Imap(self.server.addresses["imap"], timeout=TIMEOUT)) as client:
            client.run(f"LOGIN {self.user} {PASSWORD}")
            yield client

    def work(self) -> bool:
        """One session. Returns whether all of its commands have succeeded."""
        try:
            with self.session() as client:
                mailbox = self.rng.choice(["INBOX", *MAILBOXES])
                if mailbox not in self._list(client):
                    self._excuse(f"LIST lacks {mailbox}")
                selected = self._read(client, mailbox)
                for place in self.rng.sample(sorted(selected), min(len(selected), 2)):
                    self._change(client, place, self.known[selected[place]])
            return True
        except Refused as refusal:
            require(self.may_be_unknown or "[AUTHENTICATIONFAILED]" not in str(refusal),
                    f"{self.user} is told that the password is wrong")
            if re.search(r"\[(NONEXISTENT|TRYCREATE)\]", str(refusal)):
                self._excuse(f"the answer is {refusal}")
        except ConnectionError:
            pass
        return False

    def cause_fold(self, mailbox: str) -> None:
        """Adds many copies of a message, and expunges them. No mail may arrive meanwhile."""
        number = self.letters.write()
        self.sent.add(number)
        self.known[number].possible_flags.add(r"\Deleted")
        with self.session() as client:
            client.append(mailbox, self.letters.texts[number])
            first = client.select(mailbox)
            client.run(*[f"COPY {first}:* {mailbox}"] * (FOLD_AT - 1).bit_length())
            client.run(rf"STORE {first}:* +FLAGS.SILENT (\Deleted)")
            uid = client.number(f"FETCH {first} UID", r"UID (\d+)")
            client.run(f"UID EXPUNGE {uid}:*")

    def read_everything(self) -> set[int]:
        """After an operator has been at work, so a letter may be anywhere, in an older state. Passes a refusal on."""
        with self.session() as client:
            for letter in self.known.values():
                letter.places.clear()
            self.seen.clear()
            self.expunged.clear()
            return {number for mailbox in self._list(client) for number in self._read(client, mailbox).values()}

    def owed(self) -> set[int]:
        """The letters that were acknowledged, and not expunged."""
        self._note_deliveries()
        return {number for number, letter in self.known.items() if letter.copies > 0}

    def _note_deliveries(self) -> None:
        while self.delivered:
            letter = self.known[self.delivered.popleft()]
            letter.copies += 1
            if letter.is_single and r"\Deleted" not in letter.possible_flags:  # Its user may have found it already.
                letter.places.add("INBOX")

    def _excuse(self, what: str) -> None:
        require(self.expects_old_states or self.is_loss_known(),
                f"for {self.user}, {what}, and nothing has told of a loss")

    def _list(self, client: Imap) -> list[str]:
        """The user's own mailboxes."""
        names = re.findall(r'^\* LIST \(.*?\) "/" "?([^#"].*?)"?\r$', client.ask_raw('LIST "" *').decode(), re.M)
        for name in names:
            require(name in MAILBOXES or name.startswith("Recovered"), f"{self.user} has a mailbox {name!r}")
        return names

    def _read(self, client: Imap, mailbox: str) -> Selected:
        expected = {number for number, letter in self.known.items() if mailbox in letter.places}
        validity = client.number(f'SELECT "{mailbox}"', r"UIDVALIDITY (\d+)")
        try:
            client.run("UID FETCH 1:* (FLAGS RFC822.SIZE ENVELOPE BODY.PEEK[])")
        except Refused:
            self._check_messages(client.raw_answer(), mailbox, validity)
            raise
        selected = self._check_messages(client.raw_answer(), mailbox, validity)
        for number in expected - set(selected.values()):
            self._excuse(f"{mailbox} lacks letter {number}")
            self.known[number].places.remove(mailbox)
        if selected:
            self._check_search(client, selected)
        return selected

    def _check_messages(self, answer: bytes, mailbox: str, validity: int) -> Selected:
        selected = {}
        for before, message in literals_in(answer):
            items = before.decode(errors="replace").rpartition(" FETCH (")[2]
            uid, size = (int(re.findall(rf"{name} (\d+)", items)[0]) for name in ["UID", "RFC822.SIZE"])
            place = Place(mailbox, validity, uid)
            number = selected[place] = self.letters.identify(message)
            what = f"UID {uid} in {mailbox} of {self.user}, letter {number},"
            require(number in self.sent, f"{what} was sent to another user")
            require(self.meanings.setdefault(place, number) == number, f"{what} was another letter")
            fields = message.removesuffix(self.letters.texts[number])
            require(self.trace_fields.setdefault(number, fields) == fields, f"{what} now begins with {fields!r}")
            require(size == len(message) and f'"letter {number}"' in items, f"{what} is described as {items}")
            flags = set(re.findall(r"FLAGS \((.*?)\)", items)[0].split())
            false = flags - self.known[number].possible_flags
            require(not false or self.expects_old_states and false == {r"\Deleted"}, f"{what} has the flags {false}")
            if place in self.expunged:
                self._excuse(f"{what} is back after its expunge")
            if place in self.seen and r"\Seen" not in flags:
                self._excuse(f"{what} is unseen again")
        return selected

    def _check_search(self, client: Imap, selected: Selected) -> None:
        wanted = self.rng.choice(sorted(selected.values()))
        uids = {place.uid for place in selected}
        with_word = {place.uid for place, number in selected.items() if number == wanted}
        for query, expected in [("SUBJECT letter", uids), (f"BODY {word_of(wanted)}", with_word)]:
            client.run(f"UID SEARCH {query}")
            hits = set(client.hits()) & uids
            require(hits <= expected, f"for {self.user}, SEARCH {query} finds the UIDs {hits - expected} too")
            if hits != expected:
                self._excuse(f"SEARCH {query} misses the UIDs {expected - hits}")

    def _change(self, client: Imap, place: Place, letter: Letter) -> None:
        mailbox, _, uid = place
        action = self.rng.choice(["see", "COPY", "MOVE", "undelete", "expunge"])
        if action == "see":
            letter.possible_flags.add(r"\Seen")
            client.run(rf"UID STORE {uid} +FLAGS (\Seen)")
            self.seen.add(place)
        elif action in ["COPY", "MOVE"]:
            target = self.rng.choice(MAILBOXES)
            letter.is_single = False
            if action == "MOVE":
                letter.places.discard(mailbox)
            if b"[COPYUID " in client.ask_raw(f"UID {action} {uid} {target}"):
                letter.places.add(target)
                letter.copies += action == "COPY"
        else:
            self._delete(client, place, letter, expunges=action == "expunge")

    def _delete(self, client: Imap, place: Place, letter: Letter, expunges: bool) -> None:
        mailbox, _, uid = place
        was_clean = letter.is_single and r"\Deleted" not in letter.possible_flags
        letter.possible_flags.add(r"\Deleted")
        client.run(rf"UID STORE {uid} +FLAGS (\Deleted)")
        if expunges:
            letter.places.discard(mailbox)
            letter.copies -= 1
            client.run(f"UID EXPUNGE {uid}")
            self.expunged.add(place)
        else:
            client.run(rf"UID STORE {uid} -FLAGS (\Deleted)")
            if was_clean:
                letter.possible_flags.remove(r"\Deleted")

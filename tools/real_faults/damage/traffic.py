"""An MTA and the witnesses at work, each in a thread. No letter may bounce."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from real_faults.damage.letters import Letters
from real_faults.damage.witness import Witness
from rig.checks import TIMEOUT, require
from rig.connection import Refused
from rig.lmtp import Lmtp
from rig.server import Server


class Traffic:
    def __init__(self, server: Server, letters: Letters, witnesses: Sequence[Witness], rng: random.Random) -> None:
        self.server, self.letters, self.witnesses, self.rng = server, letters, witnesses, rng
        self.counts: Counter[str] = Counter()

    def deliver(self, recipients: Sequence[Witness], is_large: bool = False) -> bool:
        """Returns whether all have got it."""
        number = self.letters.write(is_large)
        for witness in recipients:
            witness.sent.add(number)
        try:
            with closing(Lmtp(self.server.addresses["lmtp"], TIMEOUT)) as client:
                replies = client.deliver(self.letters.texts[number], *(it.user for it in recipients))
        except Refused as refusal:
            replies = [str(refusal)] * len(recipients)
        except ConnectionError:
            return False
        for witness, reply in zip(recipients, replies):
            require(not reply.startswith("5") or witness.may_be_unknown,
                    f"letter {number} for {witness.user} bounces with {reply}")
            if reply.startswith("250"):
                witness.delivered.append(number)
        return all(it.startswith("250") for it in replies)

    def _deliver_any(self) -> bool:
        """On the embedded store, the recipients of one letter share its chunk."""
        return self.deliver(self.rng.sample(self.witnesses, self.rng.randint(1, 2)), self.rng.random() < 0.03)

    @contextmanager
    def running(self, steps_after: int) -> Iterator[None]:
        """For as long as the block lasts, and then for so many steps of each client."""
        ended = threading.Event()

        def repeat(name: str, step: Callable[[], bool]) -> Counter[str]:
            counts: Counter[str] = Counter()
            left = steps_after
            while not ended.is_set() or (left := left - 1) >= 0:
                counts[name if step() else f"failed {name}"] += 1
                time.sleep(self.rng.uniform(0, 0.01 if ended.is_set() else 0.06))
            return counts

        with ThreadPoolExecutor(1 + len(self.witnesses)) as threads:
            clients = [threads.submit(repeat, "sessions", it.work) for it in self.witnesses]
            clients.append(threads.submit(repeat, "deliveries", self._deliver_any))
            try:
                yield
            finally:
                ended.set()
        for client in clients:
            self.counts += client.result()

    def run(self, steps: int) -> None:
        with self.running(steps):
            pass

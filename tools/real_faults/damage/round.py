"""One store, from its creation to the audit after its repair.

Two accounts are backed up and go on taking mail. Then their store is harmed under traffic, and the witnesses must hear
nothing false. After one harm, a repair and perhaps a restore must leave accounts that work, with their settings, and
with every letter that the snapshot has or whose own bytes were spared. After several the mending may fail, but no such
letter may leave the store.
"""

import random
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from real_faults.damage import accounts
from real_faults.damage.harms import Action, Harm, Harms, kind_of
from real_faults.damage.letters import Letters, messages_in, number_in
from real_faults.damage.traffic import Traffic
from real_faults.damage.witness import Witness
from rig.checks import TIMEOUT, CheckFailed, require, wait_until
from rig.connection import Refused
from rig.harms import ObjectId, replace_omap
from rig.restante import Restante

SETTINGS = ["threads = 2", "jobs.scrub_interval_seconds = 0", "jobs.retention_interval_seconds = 0"]
REPAIR = ["scrub", "--repair", "--sweep"]
AT_REST = "--grace=0"  # No client is writing, so unfinished work need not age.


class Round:
    """`top` gets the server's log, the snapshot, and a journal of the harms and commands."""

    def __init__(self, top: Path, store_setting: str, harms: Harms, rng: random.Random) -> None:
        self.top, self.harms, self.store, self.rng = top, harms, harms.store, rng
        self.server = Restante(top, store_setting, *SETTINGS)
        self.server.program.timeout = TIMEOUT
        self.letters = Letters()
        self.witnesses = [
            Witness(self.server, it, self.letters, random.Random(rng.random()), partial(self._has_lost, it))
            for it in accounts.USERS]
        self.traffic = Traffic(self.server, self.letters, self.witnesses, random.Random(rng.random()))
        self.packs = self.traffic.rng.random() < 0.5
        self.done: list[Harm] = []
        self.is_serving = False
        self.has_found_damage = False

    def run(self, harms: int) -> str:
        """Returns how the store was mended."""
        with self.server:
            self.is_serving = True
            self._set_up()
            self.traffic.counts.clear()
            if harms == 1 and self.rng.random() < 0.06:
                self._put_back_and_see_it_noticed()
            else:
                self._harm_under_traffic(harms)
            if self.rng.random() < 0.5:  # Else what the server has cached must not stand in the way.
                self._stop()
            outcome = self._mend_one() if harms == 1 else self._mend_several()
            self._stop()
            return outcome

    def _note(self, text: str) -> None:
        with (self.top / "journal").open("a") as journal:
            print(f"{time.strftime('%T', time.gmtime())}.{int(time.time() % 1 * 1000):03} {text}", file=journal)

    def _command(self, *arguments: str | Path) -> tuple[int, str]:
        """Returns the exit status and all output. It may fail, but not crash."""
        status, output, errors = self.server.program.run(*arguments)
        said = output.decode(errors="replace") + errors
        self._note(f"{' '.join(map(str, arguments))} exits with {status}\n{said}")
        require(status >= 0, f"{arguments[0]} dies of signal {-status}: {said[-600:]}")
        return status, said

    def _scrub(self, *arguments: str) -> tuple[int, str]:
        status, said = self._command(*arguments, "--json")
        self.has_found_damage |= '"kind"' in said
        return status, " ".join(said.split())

    def _stop(self) -> None:
        if self.is_serving:
            self._note("the server stops")
            self.is_serving = False
            self.server.stop()

    def _start(self) -> None:
        if not self.is_serving:
            self._note("the server starts")
            self.server.start()
            self.is_serving = True

    def _try_start(self) -> bool:
        """A server may refuse a damaged store, but not crash on it."""
        try:
            self._start()
        except RuntimeError as refusal:
            require(self.server.process.returncode > 0, str(refusal))
            self._note(str(refusal))
            self.traffic.counts["refused starts"] += 1
        return self.is_serving

    def _has_lost(self, user: str) -> bool:
        return accounts.has_recorded_loss(self.store, self.ids[user])

    def _set_up(self) -> None:
        accounts.create(self.server)
        self.ids = {it: accounts.id_of(self.server, it) for it in accounts.USERS}
        for witness in self.witnesses:
            accounts.make_settings(witness)
        self.settings = {it.user: accounts.read_settings(it) for it in self.witnesses}
        for is_large in [False, True, False]:
            self.traffic.deliver(self.witnesses, is_large)
        self.traffic.run(2)
        for witness in self.witnesses:
            witness.cause_fold("INBOX")
            self.server.program.ok("index", "update", witness.user)
        if self.packs:
            self.server.program.ok("compact")
        self.server.program.ok("backup", self.top / "backup")
        self.safeguards = accounts.safeguards_in(self.store)
        self.saved = {it.user: it.owed() for it in self.witnesses}
        self.traffic.deliver(self.witnesses)
        self.traffic.run(2)
        require(not any("failed" in it for it in self.traffic.counts), f"a sound store has {self.traffic.counts}")

    def _did(self, harm: Harm) -> None:
        self.done.append(harm)
        self._note(f"HARM {harm}")

    def _harm_under_traffic(self, harms: int) -> None:
        for witness in self.witnesses:
            witness.may_be_unknown = harms > 1
        # A running server often writes over a harm from its cache, so one that starts must meet some too.
        is_cold = self.rng.random() < 0.4
        if is_cold:
            self._stop()
        with nullcontext() if is_cold else self.traffic.running(steps_after=5):
            for _ in range(harms):
                time.sleep(self.rng.uniform(0, 0.05))
                self._did(self.harms.strike())
        if is_cold:
            if not self._try_start():
                return
            self.traffic.run(5)
        if self.rng.random() < 0.35:
            with self.traffic.running(steps_after=2):
                self._scrub(*REPAIR)

    def _put_back_and_see_it_noticed(self) -> None:
        witness = self.rng.choice(self.witnesses)
        account = self.ids[witness.user]
        head, shard = (ObjectId("index", account, f"mailbox/{account}{it}") for it in ["", "/0"])  # Of INBOX.
        target = self.rng.choice([head, shard])
        wait_until(lambda: shard in self.store.objects("index"), lambda: "INBOX is not folded")
        older = self.store.omap(target)
        self.traffic.deliver([witness])
        if target == shard or self.rng.random() < 0.5:
            witness.cause_fold("INBOX")
        self._stop()  # It first finishes its bookkeeping, which is what shows that an object is old.
        self._start()
        require(self.store.omap(target) != older, f"{target.name} has not changed")
        replace_omap(self.store, target, older)
        self._did(Harm(Action.PUT_BACK, kind_of(target.name), f"of {witness.user}"))
        witness.expects_old_states = True
        self.traffic.run(self.rng.randrange(4))
        _, said = self._scrub("scrub")
        require("damaged_mailbox" in said or self._has_lost(witness.user), f"nothing notices it; scrub says {said}")

    def _mend_one(self) -> str:
        """A restore repairs by itself, so the first scrub may be left out."""
        if self.rng.random() < 0.25:
            outcome = "restored at once"
        else:
            status, _ = self._scrub(*REPAIR, AT_REST)
            if status == 0 and not (lack := self._find_lack()):
                self._require_clean_scrub()
                return "whole after a repair" if self._is_damage_told() else "whole, with nothing to repair"
            if status == 0:
                require(self._is_damage_told(), f"{lack}, and neither a scrub nor the log has told of damage")
            outcome = "restored after a repair"
        self._restore()
        require(not (lack := self._find_lack()), f"after a repair and a restore, {lack}")
        return outcome

    def _mend_several(self) -> str:
        if self.rng.random() < 0.5:
            self._scrub(*REPAIR, AT_REST)
        try:
            self._restore()
        except NotMended:
            self._scrub(*REPAIR, AT_REST)
            self._stop()
            self._require_nothing_deleted()
            return "not mended after several harms, with nothing deleted"
        require(not (lack := self._find_lack(with_settings=False)), f"after a repair and a restore, {lack}")
        return "restored after several harms"

    def _is_damage_told(self) -> bool:
        return self.has_found_damage or "damage_repaired" in self.server.log()

    def _restore(self) -> None:
        status, said = self._command("restore", self.top / "backup")
        if status != 0:
            raise NotMended(f"the restore exits with {status}: {said}")
        self._scrub(*REPAIR, "--expunge-damaged", AT_REST)
        self._require_clean_scrub()

    def _require_clean_scrub(self) -> None:
        """One repair may leave space that only the next frees."""
        if self._scrub("scrub", "--sweep", AT_REST)[0] != 0:
            self._scrub(*REPAIR, AT_REST)
            status, said = self._scrub("scrub", "--sweep", AT_REST)
            if status != 0:
                raise NotMended(f"the last scrub exits with {status}: {said}")

    def _find_lack(self, with_settings: bool = True) -> str | None:
        """What keeps the accounts from being whole. A false answer is a violation at once."""
        if not self._try_start():
            return "the server does not start"
        for witness in self.witnesses:
            user = witness.user
            if not self.traffic.deliver([witness]):
                return f"{user} takes no mail"
            try:
                missing = witness.owed() - witness.read_everything()
                if lost := [it for it in missing if it in self.saved[user] or not self.harms.has_spoiled(it)]:
                    return f"{user} lacks the letters {sorted(lost)}; the snapshot has {sorted(self.saved[user])}"
                if with_settings and (settings := self.settings[user] - accounts.read_settings(witness)):
                    return f"{user} lacks the settings {sorted(settings)}"
                if with_settings and accounts.id_of(self.server, user) != self.ids[user]:
                    return f"{user} has become another account"
            except (Refused, ConnectionError) as refusal:
                return f"{user} is refused: {refusal}"
        if with_settings and (gone := self.safeguards - accounts.safeguards_in(self.store)):
            return f"the store lacks {gone}"
        return None

    def _require_nothing_deleted(self) -> None:
        found = {number_in(it) for payload in self.harms.payloads() for it in messages_in(payload)
                 if self.letters.is_whole(it)}
        for witness in self.witnesses:
            deleted = [it for it in witness.owed() - found if not self.harms.has_spoiled(it)]
            require(not deleted, f"the letters {deleted} of {witness.user} have been deleted")


class NotMended(CheckFailed):
    """A violation after one harm, but not after several."""

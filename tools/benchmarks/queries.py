"""Searches that fit whatever mail is measured, with the hits that a server may not miss."""

import email
import re
from collections import Counter
from dataclasses import dataclass


@dataclass
class Query:
    key: str
    text: str
    due: set[int]  # Sequence numbers. HTML parts and other fields may add more.


def plain_text(message: bytes) -> str:
    parts = (it for it in email.message_from_bytes(message).walk() if it.get_content_type() == "text/plain")
    return "\0".join(it.get_payload(decode=True).decode("latin-1") for it in parts).lower()


def plain_subject(message: bytes) -> str:
    subject = str(email.message_from_bytes(message)["subject"] or "")
    return "" if "=?" in subject else subject.lower()


def found_in(texts: list[str], pattern: str, *shares: float) -> list[str]:
    """For each share of the texts, the match that is in the nearest number of them."""
    counts = Counter(match for text in texts for match in set(re.findall(pattern, text)))
    return [min(counts, key=lambda it: (abs(counts[it] - share * len(texts)), it)) for share in shares]


def queries_for(messages: list[bytes]) -> list[Query]:
    """Common to rare words, inner parts of words, a phrase, and what is nowhere."""
    bodies, subjects = list(map(plain_text, messages)), list(map(plain_subject, messages))
    words = found_in(bodies, r"\b[a-z]{3,12}\b", 1, 0.15, 0.025, 0, 0.04)
    inner = [it[1:-1] for it in found_in(bodies, r"\b[a-z]{8,12}\b", 0.025, 0.12)]
    [phrase] = found_in(bodies, r"\b[a-z]{4,12} [a-z]{4,12}\b", 0.02)
    subject, longer = found_in(subjects, r"\b[a-z]{6,12}\b", 0.03, 0.005)
    asked = [*(("BODY", it) for it in [*words[:4], *inner, phrase, "zqjxkvw"]), ("TEXT", words[4]),
             ("TEXT", "zqjxkvw"), ("SUBJECT", subject), ("SUBJECT", longer[1:-1])]
    return [Query(key, text, {number for number, it in enumerate(subjects if key == "SUBJECT" else bodies, 1)
                              if text in it}) for key, text in asked]

"""Draws Sieve scripts whose tests are made of pieces of some messages, so that many of them match."""

import random
import re
from collections.abc import Callable, Sequence

EXTENSIONS = """fileinto envelope subaddress comparator-i;ascii-numeric relational regex imap4flags copy variables body
    mailbox date index mime foreverypart editheader encoded-character""".split()
ADDRESS_FIELDS = ["from", "to", "cc", "sender", "reply-to"]
FIELDS = [*ADDRESS_FIELDS, "subject", "subject", "received", "list-id", "x-mailer", "message-id", "content-type"]
DATE_PARTS = {"year": "2002", "month": "08", "day": "15", "date": "2002-08-22", "julian": "52508", "hour": "12",
              "time": "09:30:00", "iso8601": "2002-09", "zone": "+0100", "weekday": "3"}


def quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


class Scripts:
    def __init__(self, seed: int, messages: Sequence[bytes]) -> None:
        self.random = random.Random(seed)
        self.deletes_fields = False
        self.texts = [it.decode("latin-1") for it in messages]

    def one_of(self, *choices: str) -> str:
        return self.random.choice(choices)

    def piece_of(self, text: str) -> str:
        words = re.findall(r"[A-Za-z0-9][A-Za-z0-9.@-]*", text) or ["none"]
        word = self.random.choice(words)[:40]
        return self.one_of(word, word, word.upper(), word[: self.random.randint(1, 5)], word.split("@")[-1])

    def piece_of_field(self, name: str) -> str:
        found = re.findall(rf"^{name}:(.*)", self.random.choice(self.texts), re.I | re.M)
        return self.piece_of(" ".join(found))

    def comparison(self, piece: Callable[[], str]) -> tuple[str, str]:
        """The tags, and the keys."""
        # After a deleteheader, Dovecot stops counting an empty address field.
        kind = self.one_of("is", "contains", "contains", "matches", "matches", "regex", "value", "is" if self.deletes_fields else "count")
        relation = quoted(self.one_of("eq", "ne", "gt", "ge", "lt", "le"))
        if kind == "count":
            return f':count {relation} :comparator "i;ascii-numeric"', quoted(str(self.random.randint(0, 4)))
        forms = {"matches": ["*{}*", "{}*", "*{}", "*?{}*?", "* {}*{}*"], "regex": ["{}", "^{}", "{}$", "({}|{})[^a]", "[a-z]+ ?{}"]}
        keys = [self.random.choice(forms.get(kind, ["{}"])).format(piece(), piece()) for _ in range(self.random.randint(1, 3))]
        # To put texts in order, Dovecot folds them to lower case, and RFC 4790 to upper case.
        is_ordered = kind == "value" and relation not in ('"eq"', '"ne"')
        tags = f":{kind} {relation if kind == 'value' else ''}"
        tags += ' :comparator "i;octet"' if is_ordered or self.random.random() < 0.3 else ""
        return tags, f"[{', '.join(map(quoted, keys))}]"

    def header_test(self, test: str, names: list[str], tags: str) -> str:
        chosen = self.random.sample(names, self.random.randint(1, 2))
        comparison, keys = self.comparison(lambda: self.piece_of_field(chosen[0]))
        # Dovecot can count 0 where :index has picked a field.
        index = "" if ":count" in comparison else self.one_of("", "", "", ":index 1", ":index 2 :last")
        return f"{test} {comparison} {tags} {index} [{', '.join(map(quoted, chosen))}] {keys}"

    def body_test(self) -> str:
        key = self.piece_of(self.random.choice(self.texts).partition("\r\n\r\n")[2][:3000])
        # After a deleteheader, Dovecot's :raw misses the body.
        transform = self.one_of(":text" if self.deletes_fields else ":raw", ":text", ':content "text/plain"', ':content "text"')
        return f"body {transform} " + self.one_of(f":contains {quoted(key)}", f":matches {quoted(f'*{key}*')}", f":regex {quoted(key)}")

    def date_test(self) -> str:
        part, value = self.random.choice(list(DATE_PARTS.items()))
        zone = self.one_of("", ":originalzone", ':zone "-0730"')
        return f'date {zone} :value {quoted(self.one_of("eq", "lt", "ge"))} "{self.one_of("date", "received")}" "{part}" "{value}"'

    def test(self, depth: int = 0) -> str:
        part = self.one_of("", ":all", ":localpart", ":domain", ":user", ":detail")
        tests: list[Callable[[], str]] = [
            *[lambda: self.header_test("header", FIELDS, "")] * 3,
            *[lambda: self.header_test("address", ADDRESS_FIELDS, part)] * 2,
            self.body_test,
            self.date_test,
            lambda: f"exists {quoted(self.random.choice(FIELDS))}",
            lambda: f"size {self.one_of(':over', ':under')} {self.random.randint(1, 9)}K",
            lambda: f'envelope {part} :matches "{self.one_of("from", "to")}" "{self.one_of("*m", "?", "*.org", "a*")}"',
            lambda: f'header :mime :anychild {self.one_of(":type", ":subtype", ":contenttype")} :contains "content-type" '
                    f'"{self.one_of("html", "text", "image", "t/a")}"',
            lambda: f'hasflag "{self.one_of("a", "b")}"',
            lambda: f'string :matches "${{v}}" "{self.one_of("*a*", "?*", "*E*")}"',
        ]
        if depth < 2:
            tests += [lambda: f"not {self.test(depth + 1)}",
                      lambda: f"{self.one_of('allof', 'anyof')} ({self.test(depth + 1)}, {self.test(depth + 1)})"] * 2
        return self.random.choice(tests)()

    def action(self, number: int) -> str:
        flags = quoted(self.one_of("a", "b", "\\Seen", "a \\Flagged"))
        action = self.one_of(
            f'fileinto "r{number}";', f'fileinto :copy "r{number}";', f'fileinto :flags {flags} :create "r{number}";',
            f'set :length "n" "${{1}}"; fileinto "r{number}-${{n}}";', f'set {self.one_of(":upper", ":lowerfirst", "")} "v" "${{1}}";',
            f"{self.one_of('addflag', 'setflag', 'removeflag')} {flags};", f'redirect :copy "r{number % 3}@example.org";',
            f'addheader "Subject" "added {number}";', 'deleteheader :index 1 "to";',
            f'foreverypart {{ if header :mime :subtype "content-type" "html" {{ fileinto "r{number}"; break; }} }}',
            self.one_of("keep;", "discard;", f'fileinto "r{number}"; stop;'))
        self.deletes_fields |= action.startswith("deleteheader")
        return action

    def script(self) -> str:
        lines = [f"require [{', '.join(map(quoted, EXTENSIONS))}];"]
        for number in range(0, 24, 3):
            lines.append(f"if {self.test()} {{ {self.action(number)} }}")
            if self.random.random() < 0.3:
                lines.append(f"elsif {self.test()} {{ {self.action(number + 1)} }} else {{ {self.action(number + 2)} }}")
        return "\n".join(lines) + "\n"

"""Turns text, and as much Markdown as the manual's reference parts use, into man(7) source."""

import re

BLOCK = re.compile(r"^```.*?^```$|^\S.*?(?=\n\n|\n?\Z)", re.MULTILINE | re.DOTALL)


def escape(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    text = re.sub(r"[^\0-\x7f]", lambda found: rf"\[u{ord(found[0]):04X}]", text)
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def link(found: re.Match[str]) -> str:
    return f"{found[1]} ({found[2]})" if found[2] else found[1]


def inline(markdown: str) -> str:
    text = escape(re.sub(r"\[([^]]+)\]\(([^)#]*)[^)]*\)", link, markdown))
    return re.sub(r"(`|\*\*)(.+?)\1", r"\\fB\2\\fR", text)


def item(term: str, text: str) -> str:
    return f".TP\n{term}\n{text}".rstrip()


def table(markdown: str) -> str:
    """As a list, which unlike a table fits any width."""
    header, _rule, *rows = (
        [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in markdown.splitlines()
    )
    items = []
    for term, *middle, meaning in rows:
        lines = [meaning, *(f"{name}: {cell}" for name, cell in zip(header[1:], middle) if cell)]
        items.append(item(inline(term), "\n.br\n".join(inline(line) for line in lines if line)))
    return "\n".join(items)


def block(markdown: str) -> str:
    if markdown.startswith("```"):
        code = "\n".join(markdown.splitlines()[1:-1])
        return f".PP\n.RS 4\n.nf\n{escape(code)}\n.fi\n.RE"
    if markdown.startswith("|"):
        return table(markdown)
    if markdown.startswith("#"):
        return ".SS " + inline(markdown.lstrip("# "))
    return ".PP\n" + inline(markdown)


def from_markdown(markdown: str) -> str:
    return "\n".join(map(block, BLOCK.findall(markdown)))

"""The manual's recipes, so that tests run what operators read."""

import re
from pathlib import Path

DOCS = Path(__file__).resolve().parents[3] / "docs"

# The columns of PostfixAdmin's tables that the recipe reads.
POSTFIXADMIN_TABLES = """
CREATE TABLE domain (domain varchar(255) PRIMARY KEY, backupmx boolean DEFAULT false, active boolean DEFAULT true);
CREATE TABLE mailbox (username varchar(255) PRIMARY KEY, password varchar(255), quota bigint DEFAULT 0,
                      active boolean DEFAULT true);
CREATE TABLE alias (address varchar(255) PRIMARY KEY, goto text, active boolean DEFAULT true);
CREATE TABLE alias_domain (alias_domain varchar(255), target_domain varchar(255), active boolean DEFAULT true);
"""


def recipe(heading, number=0, page="recipes.md"):
    section = (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"^```\w*\n(.*?)^```", section, re.M | re.S)[number]


def with_values(toml, **values):
    for key, value in values.items():
        toml, count = re.subn(rf"^{key} = .*", f'{key} = "{value}"', toml, flags=re.M)
        assert count == 1, key
    return toml

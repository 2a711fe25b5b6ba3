"""Rebuilds docs/rules/ from the rules' docstrings. With --check, only tells whether it is stale."""

import sys
from itertools import groupby
from pathlib import Path

from jaxscan.rules.catalog import all_rules

FOLDER = Path(__file__).parent.parent / "docs" / "rules"
_INTRODUCTION = """\
# Rules

`jaxscan explain RULE` prints the same pages. An *error* means that the code is wrong, and a
*warning* that it is fragile or imprecise. An opt-in rule runs only when it or its family is
selected, and the `runtime` family only under `--runtime`. `scripts/rule_docs.py` writes this
folder from the rules' docstrings.
"""


def pages() -> dict[str, str]:
    rules = all_rules().values()
    index = [_INTRODUCTION]
    for family, members in groupby(rules, lambda rule: rule.family()):
        index += [f"## {family}\n", "| Rule | Severity | Flags |", "|---|---|---|"]
        index += [
            f"| [{rule.name}]({rule.name}.md) | {rule.severity} | {rule.summary()} |"
            for rule in members
        ]
        index.append("")
    return {"README.md": "\n".join(index)} | {
        f"{rule.name}.md": rule.titled_page() for rule in rules
    }


def main() -> None:
    present = {path.name: path.read_text("utf-8") for path in FOLDER.glob("*.md")}
    wanted = pages()
    if "--check" in sys.argv:
        sys.exit(0 if present == wanted else "docs/rules/ is stale: run scripts/rule_docs.py")
    FOLDER.mkdir(exist_ok=True)
    for name in present.keys() - wanted.keys():
        (FOLDER / name).unlink()
    for name, text in wanted.items():
        (FOLDER / name).write_text(text, "utf-8")


if __name__ == "__main__":
    main()

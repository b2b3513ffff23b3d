# SPDX-License-Identifier: GPL-2.0
"""Checks that the manual has every message of the modules, and that its links lead somewhere."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
PAGE = (CHECKOUT / "docs/reference/messages.md").read_text()


def constants(header: str) -> list[str]:
    text = (CHECKOUT / "include" / header).read_text()
    return re.findall(r"^\t(NFSRDMA_\w+),", text, re.MULTILINE)


def entries(source: str, pattern: str) -> dict[str, tuple[str, ...]]:
    """The strings that the pattern finds after each [CONSTANT] = of a table."""
    text = (CHECKOUT / "common/proto" / source).read_text()
    return {name: tuple(strings)
            for name, *strings in re.findall(rf"\[(NFSRDMA_\w+)\]\s*=\s*{pattern}", text)}


def rows(*heading: str) -> set[tuple[str, ...]]:
    """The rows with a cure in the tables that have this heading, without that cure."""
    found = set()
    for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.MULTILINE):
        head, _, *body = ([cell.strip(" `") for cell in line.split("|")[1:-1]]
                          for line in table.splitlines())
        if head == [*heading, "Cause and cure"]:
            found |= {tuple(row[:-1]) for row in body if row[-1]}
    return found


def differences(names: list[str], code: dict[str, tuple[str, ...]],
                page: set[tuple[str, ...]]) -> Iterator[str]:
    if not names:
        yield "the header has no constant"
    for name in names:
        if code.get(name) not in page:
            yield f"the page lacks {name}: {code.get(name)}"
    for row in sorted(page - set(code.values())):
        yield f"the code lacks {row}"


def reasons() -> Iterator[str]:
    return differences(constants("uapi/nfsrdma/reasons.h"),
                       entries("reason.c", r'\{\s*"(.*?)",\s*"(.*?)"'), rows("Reason", "Message"))


def faults() -> Iterator[str]:
    names = [name for name in constants("nfsrdma/proto/fault.h") if name != "NFSRDMA_FAULT_NONE"]
    return differences(names, entries("fault.c", r'"(.*?)"'), rows("Message"))


def lines() -> Iterator[str]:
    """Each run of words between the conversions of a format must be on the page."""
    sources = "".join(path.read_text() for folder in ("common", "client", "server")
                      for path in (CHECKOUT / folder).rglob("*.c"))
    calls = re.findall(
        r'\b(?:pr_(?:err|warn|notice|info)\w*|nfsrdma_log_cause)\(((?:".*?"|[^";{])*);', sources)
    if not calls:
        yield "the modules seem to log nothing"
    for text in re.findall(r'"(.*?)"', "".join(calls)):
        for words in re.split(r"%\w+|\\n", text):
            if words.strip() not in PAGE:
                yield f"the page lacks '{words}'"


def anchors(page: Path) -> set[str]:
    return {re.sub(r"[^-\w ]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)}


def links() -> Iterator[str]:
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md")]:
        for name, anchor in re.findall(r"\]\(([^:#)]*)#?([^:)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or anchor and anchor not in anchors(target):
                yield f"{page.relative_to(CHECKOUT)} links to {name}#{anchor}"


def main() -> int:
    checks = {"the manual explains every reason": reasons,
              "the manual explains every fault": faults,
              "the manual explains every line": lines,
              "every link of the manual has a target": links}
    status = 0
    print(f"TAP version 13\n1..{len(checks)}")
    for number, (name, check) in enumerate(checks.items(), 1):
        problems = list(check())
        for problem in problems:
            print(f"# {problem}")
            status = 1
        print(f"{'not ok' if problems else 'ok'} {number} {name}")
    return status


if __name__ == "__main__":
    sys.exit(main())

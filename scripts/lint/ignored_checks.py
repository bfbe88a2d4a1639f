#!/usr/bin/env python3
"""ignored_checks.py FILE...: finds the checks in bats tests whose failure the shell ignores.

Under `set -e`, neither `! a` nor the `a` of `a && b` stops a test. They count only as the last
command of a test or a function.
"""

import json
import subprocess
import sys
from typing import Any, Iterator

Node = dict[str, Any]
JUMPS = {"break", "continue", "exit", "return", "skip"}


def command_name(statement: Node) -> str:
    words = statement.get("Cmd", {}).get("Args")
    return words[0]["Parts"][0].get("Value", "") if words else ""


def is_ignored(statement: Node, source: bytes) -> bool:
    command = statement.get("Cmd", {})
    if statement.get("Negated"):
        return True
    if command.get("Type") != "BinaryCmd" or statement.get("Background"):
        return False
    # `a && return` is a condition, not a check.
    is_and = source.startswith(b"&&", command["OpPos"]["Offset"])
    return is_and and command_name(command["Y"]) not in JUMPS


def search(node: Any, is_last: bool, source: bytes) -> Iterator[int]:
    """The lines of such checks below NODE. IS_LAST says that its status is passed on."""
    if isinstance(node, list):
        for child in node:
            yield from search(child, is_last, source)
    if not isinstance(node, dict):
        return
    is_last |= node.get("Type") in ("FuncDecl", "TestDecl", "CmdSubst", "ProcSubst", "Subshell")
    for key, child in node.items():
        if key not in ("Stmts", "Then", "Do"):
            yield from search(child, is_last, source)
            continue
        for statement in child:
            # A loop passes on the status of its last round only.
            counts = is_last and key != "Do" and statement is child[-1]
            if not counts and is_ignored(statement, source):
                yield statement["Pos"]["Line"]
            yield from search(statement, counts, source)


def main() -> int:
    status = 0
    for path in sys.argv[1:]:
        with open(path, "rb") as file:
            source = file.read()
        tree = subprocess.check_output(["shfmt", "-ln", "bats", "--to-json"], input=source)
        for line in search(json.loads(tree), False, source):
            print(f"{path}:{line}: the shell ignores this failure. "
                  "Give each check a line, and write `run ! a` or `if a; then b; fi`.")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())

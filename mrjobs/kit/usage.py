"""Mistakes in a command line, told in two lines and without its secrets."""

import argparse
import re
import sys
from typing import NoReturn

from mrjobs.masking import HIDDEN, masked

_VALUE = re.compile(r"^(ambiguous option: \S+?=|\S+ argument ).*(?= could match| is not of the)")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        refuse(self, message)


def memory_size(text: str, least: int = 16 << 20) -> int:
    """The bytes that a value of `--memory` stands for, such as 500M or 4GB."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) ?([mgt])(?:i?b)?", text.strip().lower())
    size = int(float(found[1]) * 2 ** {"m": 20, "g": 30, "t": 40}[found[2]]) if found else 0
    if size < least:
        advice = f"give {least >> 20}M or more, such as 500M or 4G"
        raise argparse.ArgumentTypeError(f"{advice}, not {text!r}")
    return size


def refuse(parser: argparse.ArgumentParser, message: str) -> NoReturn:
    # Nothing says whether a misspelt option was meant to take a secret, so no value is shown.
    flags = re.findall(r"(?<= )--?[A-Za-z][^\s=]*", message)
    if message.startswith("unrecognized arguments") and flags:
        import difflib

        like = difflib.get_close_matches(flags[0], parser._option_string_actions, 1, 0.8)
        message = f"unrecognized arguments: {' '.join(flags)}"
        message += "".join(f" (did you mean {flag}?)" for flag in like)
    message = _VALUE.sub(rf"\1{HIDDEN}", message)
    message = masked(message.removeprefix("argument ")).rstrip(".")
    print(f"error: {message}.\nSee `{parser.prog} --help`.", file=sys.stderr)
    sys.exit(2)

"""Take a PIN from the terminal or standard input: never an argument, which others can see."""

import sys

import click

from fpedge.errors import InputError

LONGEST_LINE = 200


def read_pin(prompt: str, twice: bool = False) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(prompt, hide_input=True, confirmation_prompt=twice, err=True))
    line = sys.stdin.buffer.readline(LONGEST_LINE).decode("utf-8-sig", "replace")
    if not line.strip():
        raise InputError("no PIN came. Use a terminal, or send it as a line on standard input.")
    return line

"""The manual's pages, the fenced blocks in them, and the commands in a block."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(?P<language>\w*)\n(?P<text>.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    language: str
    text: str
    start: int  # Where the text begins in its page.

    @property
    def file_name(self):
        """The name in a first line such as `# machine.py`, under which a reader saves the block."""
        named = re.match(r"(?:#|--) (\w+\.\w+)\n", self.text)
        return named and named[1]


def blocks(page_text):
    return [
        Block(found["language"], found["text"], found.start("text"))
        for found in FENCE.finditer(page_text)
    ]


def saved_file(page_name, file_name):
    """The text of a file that a page of `docs/` tells its reader to save."""
    page_text = (ROOT / "docs" / page_name).read_text(encoding="utf-8")
    return next(block.text for block in blocks(page_text) if block.file_name == file_name)


def commands(block):
    """The commands of an `sh` or `console` block, without their prompts and their output."""
    prompt = "$ " if block.language == "console" else ""
    lines = iter(block.text.splitlines())
    for line in lines:
        if line.startswith(prompt) and line.strip():
            command = line.removeprefix(prompt)
            while not _is_whole(command):
                command += "\n" + next(lines)
            yield command


def words(command):
    """A command's words, without its comment."""
    return shlex.split(command.replace("\\\n", ""), comments=True)


def _is_whole(command):
    try:
        words(command)
    except ValueError:  # A quote is still open, or the line ends in a backslash.
        return False
    return True

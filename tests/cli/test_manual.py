"""The command lines of docs/command-line.md work, and print what it shows."""

import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8").replace("examples/", "")


def test_every_command_line_succeeds(run):
    blocks = re.findall(r"^```sh\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    lines = "".join(blocks).splitlines()
    assert lines
    assert [line for line in lines if run(line.removeprefix("bitvec ")).status] == []


def test_the_transcript(run):
    line, shown = re.search(r"^```console\n\$ bitvec (.*?)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL).groups()
    outcome = run(line)
    assert outcome.err + outcome.out == shown

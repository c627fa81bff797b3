"""How the lines of a text file divide into fields, told from its first lines."""

import re
from collections import Counter

SEPARATORS = {"\t": "tab", ";": "semicolon", ",": "comma", "|": "bar", " ": "space"}
NO_SEPARATOR = "\x1f"
HASH_THEN_NAME = re.compile(r"^ *([0-9a-fA-F]{16,}) +(?=[^\s,;|])", re.MULTILINE)
KEYED_HASH = re.compile(r"\bhash=[0-9a-f]{8}", re.IGNORECASE)


class Dialect:
    def __init__(self, lines: list[str], separator: str | None, fps: bool) -> None:
        self.fps = fps
        """In FPS, quotes are ordinary letters and a row may have any number of fields after its id."""
        self.keyed = any("=" in line and KEYED_HASH.search(line) for line in lines)
        """In lines of hash=...,quality=... each cell starts with the name of its column."""
        self._names_have_spaces = not (fps or separator) and _are_hashes_then_names(lines)
        if fps or self._names_have_spaces:
            self.separator = "\t"
        else:
            self.separator = _checked(separator) if separator else _find_separator(lines)

    @property
    def name(self) -> str:
        if self.fps or self.separator == NO_SEPARATOR:
            return "FPS" if self.fps else "lines"
        separator = " " if self._names_have_spaces else self.separator
        return f"{SEPARATORS.get(separator, repr(separator))}-separated"

    def tidied(self, text: str) -> str:
        """With one separator between fields. A run of spaces is one, and those around a line are none."""
        if self._names_have_spaces:
            return HASH_THEN_NAME.sub(r"\1\t", text)
        if self.separator != " ":
            return text
        while "  " in text:
            text = text.replace("  ", " ")
        return text.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")

    def has_quotes(self, text: str) -> bool:
        return not self.fps and '"' in text


def _are_hashes_then_names(lines: list[str]) -> bool:
    """Whether each line is a hash and then a file's name, in which spaces part nothing."""
    if not all(HASH_THEN_NAME.match(line) and "\t" not in line for line in lines):
        return False
    return len({len(line.split()) for line in lines}) > 1


def _checked(separator: str) -> str:
    named = {name: letter for letter, name in SEPARATORS.items()} | {"\\t": "\t"}
    separator = named.get(separator, separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0':
        raise ValueError(f"the separator must be one character or a name such as 'tab', not {separator!r}")
    return separator


def _find_separator(lines: list[str]) -> str:
    """The one that splits most of the later lines, past any title, and gives most lines one width."""
    text = re.sub(r'"[^"]*"', "x", "\n".join(line for line in lines if not line.startswith("# ")))
    lines = text.split("\n")
    later = lines[len(lines) // 2 :]
    agreeing = {}
    for separator in "\t;,|":
        if 2 * sum(separator in line for line in later) >= len(later):
            counts = Counter(line.count(separator) for line in lines if separator in line)
            agreeing[separator] = max(counts.values())
    if agreeing:
        return max(agreeing, key=agreeing.__getitem__)
    return " " if 2 * sum(" " in line.strip() for line in later) > len(later) else NO_SEPARATOR

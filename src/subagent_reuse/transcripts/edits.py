"""Apply an edit as the client does, including changes that the tool call does not spell out.

A client may match straight quotes to curly ones, curl the quotes in the new text, or delete the
newline after deleted text.
"""

import re

from msgspec import Struct

_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")


class Edit(Struct):
    old: str
    new: str
    everywhere: bool = False
    curls_quotes: bool = False
    takes_newline: bool = False

    def apply(self, text: str) -> tuple[str, int] | None:
        """Return the new text and the offset of the change, or None if the edit does not fit."""
        old, new = self.old, self.new
        at = text.find(old)
        if at < 0:
            at = text.translate(_STRAIGHT).find(old.translate(_STRAIGHT))
            if at < 0:
                return None
            old = text[at : at + len(old)]
            new = _curled(new, old) if self.curls_quotes else new
        if not self.everywhere and text.find(old, at + len(old)) >= 0:
            # The client rejects an ambiguous match, so it must have edited some other text.
            return None
        if self.takes_newline and not new and not old.endswith("\n") and f"{old}\n" in text:
            old += "\n"
        return text.replace(old, new, -1 if self.everywhere else 1), at


def _curled(new: str, old: str) -> str:
    for straight, opening, closing in (('"', "\u201c", "\u201d"), ("'", "\u2018", "\u2019")):
        if opening in old or closing in old:
            new = re.sub(rf"(?<![^\s(\[{{\u2013\u2014]){straight}", opening, new)
            new = new.replace(straight, closing)
    return new

"""The editor for TOML.

tomlkit keeps a file's layout, but it counts the comments after a table as part of that table, and
it drops an inline table's trailing comma. So a whole table is added or removed by editing the text
directly, with tomlkit as the fallback.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from ..model import Json
from .settings_file import Keys, SettingsFile, nested


class TomlFile(SettingsFile):
    language = "TOML"

    def _parse(self, text: str) -> Json:
        try:
            return tomlkit.parse(text).unwrap()
        except TOMLKitError as error:
            raise ValueError(str(error)) from error

    def _texts_with(self, keys: Keys, value: object) -> Iterator[str]:
        text = self.text
        if isinstance(value, dict):
            newline = "\r\n" if "\r\n" in text else "\n"
            table = tomlkit.dumps(nested(keys, value)).strip().replace("\n", newline)
            body = re.sub(r"\r?\n\Z", "", text)
            yield body + 2 * newline + table + text[len(body) :] if text else table + newline
            inline = tomlkit.inline_table()
            inline.update(value)
            value = inline
            for parent in re.finditer(rf"{keys[-2]}[\"']?\s*+=\s*+\{{(?!\s*+\}})", text):
                member = f" {keys[-1]} = {inline.as_string()},"
                yield text[: parent.end()] + member + text[parent.end() :]
        document, table_above = self._document(keys)
        table_above[keys[-1]] = value
        yield document.as_string()

    def _texts_without(self, keys: Keys) -> Iterator[str]:
        yield self._without_lines(keys)
        yield re.sub(rf"(?<=\{{) {re.escape(str(keys[-1]))} = \{{[^{{}}]*+\}},", "", self.text)
        document, table_above = self._document(keys)
        del table_above[keys[-1]]
        yield document.as_string()

    def _document(self, keys: Keys) -> tuple[tomlkit.TOMLDocument, Any]:
        document = tomlkit.parse(self.text)
        table: Any = document
        for key in keys[:-1]:
            table = table.setdefault(key, tomlkit.inline_table())
        return document, table

    def _without_lines(self, keys: Keys) -> str:
        """Return the text without the tables at or below `keys`.

        The blank line above each table is removed too. Comment lines are kept.
        """
        kept: list[str] = []
        is_inside = False
        for line in re.finditer(r"(?:\r?\n|\A)[^\r\n]*", self.text):  # with its leading line break
            if (header := self._header(line)) is not None:
                is_inside = header[: len(keys)] == keys
                if is_inside and kept and not kept[-1].strip():
                    kept.pop()
            if not is_inside or line[0].strip()[:1] in ("", "#"):
                kept.append(line[0])
        text = "".join(kept)
        return text if self.text.startswith(text[:1]) else text.lstrip("\r\n")

    def _header(self, line: re.Match[str]) -> Keys | None:
        """Return the keys of the table that a line starts, if it starts one."""
        if line[0].lstrip().startswith("["):
            with suppress(ValueError):
                self._parse(self.text[: line.start()])  # Fails if the line is in a string or list.
                keys, table = list[str](), self._parse(line[0])
                while isinstance(table, dict) and table:
                    [(key, table)] = table.items()
                    keys.append(key)
                return tuple(keys)
        return None

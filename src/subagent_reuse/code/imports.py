"""Tell where a file's imported names come from, from its text alone."""

from collections.abc import Iterator

from msgspec import Struct

from ..base import lazy

_PYTHON = lazy.pattern(
    r"\n(?:from ([\w.]++) import (\([^()]*+\)|(?:\\\n|[^\n])++)|import ([^\n]++))"
)
_SCRIPT = lazy.pattern(
    r"\n(?:import ([\w$, *]{0,200}(?:\{[^{}]*+\} ?)?)from ?"
    r"|(?:const|let|var) ([\w$]++|\{[^{}]*+\}) = require\()[\"']([^\"'\n]++)"
)
_PATHS = lazy.pattern(r"\n(?:import|(?:pub )?use) (?:static |function )?([^{;\n]++(?:\{[^;]*+)?)")
_GO = lazy.pattern(r"\nimport (\([^()]*+\)|[^\n]++)")
_PACKAGE = lazy.pattern(r"(?:(?<!\w)(\w++) )?\"([^\"\n]++)\"")
_REMARK = lazy.pattern(r"(?:#|//)[^\n]*+")
_WORD = lazy.pattern(r"[\w$]++")
_BRANCH = lazy.pattern(r"([^{},]*+)([{},]|$)")
_MOST_BRANCHES = 20

SCRIPT_TYPES = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte")


class Import(Struct, frozen=True):
    source: str
    name: str = ""  # that it has there, unless it is the module itself


def imports(text: str, file_type: str) -> dict[str, Import]:
    """Return the imports that are not indented, by the names that the file uses for them."""
    if file_type in SCRIPT_TYPES:
        return dict(_script("\n" + text))
    if file_type in ("py", "pyi"):
        return dict(_python("\n" + text))
    if file_type in ("java", "kt", "rs", "php"):
        return dict(_paths("\n" + text))
    return dict(_go("\n" + text)) if file_type == "go" else {}


def _listed(names: str) -> Iterator[list[str]]:
    plain = _REMARK.sub("", names) if "#" in names or "//" in names else names
    return filter(None, map(_WORD.findall, plain.split(",")))


def _python(text: str) -> Iterator[tuple[str, Import]]:
    for source, names, modules in _PYTHON.findall(text):
        for words in _listed(names or modules):
            if source:
                yield words[-1], Import(source, words[0])
            elif "as" in words:
                yield words[-1], Import(".".join(words[:-2]))
            else:
                yield words[0], Import(words[0])


def _script(text: str) -> Iterator[tuple[str, Import]]:
    for imported, required, source in _SCRIPT.findall(text):
        whole, _, names = (imported or required).partition("{")
        for words in _listed(whole):
            if words != ["type"]:
                yield words[-1], Import(source, "" if required or "as" in words else "default")
        for words in _listed(names):
            yield words[-1], Import(source, words[len(words) > 1 and words[0] == "type"])


def _paths(text: str) -> Iterator[tuple[str, Import]]:
    for statement in _PATHS.findall(text):
        above: list[list[str]] = [[]]
        for part, sign in _BRANCH.findall(statement):
            own = [word for word in _WORD.findall(part) if word != "self"]
            words = above[-1] + own
            if sign == "{":
                above.append(words[:_MOST_BRANCHES])
            elif words and part.strip() and "*" not in part:
                yield words[-1], Import(".".join(words[:-2] if "as" in own else words))
            if sign == "}" and len(above) > 1:
                above.pop()


def _go(text: str) -> Iterator[tuple[str, Import]]:
    for block in _GO.findall(text):
        for alias, source in _PACKAGE.findall(block):
            yield alias or source.rpartition("/")[2], Import(source)

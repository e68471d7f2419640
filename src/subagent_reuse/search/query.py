"""Split a task into questions, and a query into search terms."""

import re

from ..text import markdown, paths, prose
from ..text.terms import terms, terms_of_word, words

_MAX_CHARS = 12_000
_MAX_TERMS = 150
_MAX_QUESTIONS = 14
# Reports seldom ask questions, so ranking would otherwise weight these words as rare terms.
_STOP_WORDS = """a about after all also an and any anything anywhere are as at be been before but by
can could did do does each for from get had happen happens has have how i if in into is it its me my
of on or our please should so some tell than that the their them then there these they this to us
was we were what when where whether which while who why will with work works would you your"""


def query_terms(text: str) -> list[str]:
    """Return a query's distinct terms. A path counts as its file's name."""
    found = words(_with_file_names(text[:_MAX_CHARS]))
    stop_words = _STOP_WORDS.split()
    telling = [word for word in found if word.lower() not in stop_words]
    distinct = dict.fromkeys(term for word in telling or found for term in terms_of_word(word))
    return list(distinct)[:_MAX_TERMS]


def questions(task: str) -> list[str]:
    """Return a task's list items, and the sentences of its other paragraphs."""
    task, found = task[:_MAX_CHARS], list[str]()
    for block in (task[start:end] for start, end in markdown.blocks(task)):
        is_item = markdown.is_item(block)
        found += [block.partition(" ")[2]] if is_item else re.split(r"(?<=[.?!])\s+|\n", block)
    return [question for question in found if terms(question)][:_MAX_QUESTIONS]


def _with_file_names(text: str) -> str:
    """Replace each path with its file name, without the extension.

    The folders and the extension would match many unrelated files.
    """
    for path in sorted(prose.paths_in(text), key=len, reverse=True):
        if prose.extension(path) and ("/" in path or "\\" in path or prose.has_common_type(path)):
            text = text.replace(path, paths.name(path.replace("\\", "/")).rpartition(".")[0])
    return text

from subagent_reuse.model import KnownFile, View
from subagent_reuse.transcripts.file_text import FileText


def test_releasing_a_file_again_keeps_what_was_known_of_its_lines():
    known = KnownFile("a.py", View(0))
    file = FileText(known, 0)
    file.write("one\ntwo", 1)
    file.release(with_checksums=True)
    checksums = known.checksums
    file.release(with_checksums=True)
    assert (known.lines, known.checksums) == (2, checksums)

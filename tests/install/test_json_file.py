import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from subagent_reuse.install.json_file import JsonFile

VALUES = st.recursive(
    st.booleans() | st.integers() | st.text('a"\\,]}:é\n/*'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"}'), inner, max_size=3),
    max_leaves=6,
)
GAPS = st.lists(st.sampled_from(["", " ", "\n", "\r\n\t", "/* a, ] */", '// "b",\n']), max_size=2)


def holding(text, **options):
    return JsonFile("missing.json", text, **options)


@given(
    st.dictionaries(st.text('a"}'), VALUES, max_size=3),
    st.lists(VALUES, max_size=3),
    VALUES,
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_adding_changes_only_that_and_removing_gives_back_every_byte(
    others, items, new, indent, newline
):
    text = json.dumps({"list": items} | others, indent=indent, ensure_ascii=False)
    file = holding(text := text.replace("\n", newline))
    file.kept = ["list"]
    file.append(("list",), new)
    file.update(("new", "inner"), {"key": new})
    assert json.loads(file.text) == others | {"list": [*items, new], "new": {"inner": {"key": new}}}

    file.remove(("list", len(items)))
    file.remove(("new", "inner", "key"))
    assert file.text == text


@given(st.lists(GAPS.map("".join), min_size=5, max_size=5), st.sampled_from(["", "1", "1,"]))
def test_comments_and_trailing_commas_stay_as_they_are(gaps, member):
    a, b, c, d, e = gaps
    text = f'{a}{{{b}"list": [{c}{member[:1]}{d}{member[1:]}{e}]{a}}}{b}'
    file = holding(text, has_comments=True)
    file.kept = ["list"]
    file.append(("list",), 2)
    file.update(("new",), {"key": 3})
    assert file.values == {"list": [1, 2] if member else [2], "new": {"key": 3}}

    file.remove(("new",))
    file.remove(("list", int(bool(member))))
    assert file.text == text


def test_a_new_member_leaves_a_comment_on_its_line():
    file = holding('{\n\t"a": 1 // about a\n}', has_comments=True)
    file.put(("b",), 2)
    assert file.text == '{\n\t"a": 1, // about a\n\t"b": 2\n}'


@pytest.mark.parametrize("text", ['{\n// mine\n"ours": 1}', '{"a": 1, // mine\n"ours": 1}'])
def test_removing_a_member_keeps_the_end_of_the_comment_before_it(text):
    file = holding(text, has_comments=True)
    file.remove(("ours",))
    assert file.text.endswith("// mine\n}")

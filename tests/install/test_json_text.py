import json

from hypothesis import given
from hypothesis import strategies as st

from subagent_reuse.install import json_text

VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\,]}:é\n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('a"}'), inner, max_size=3),
    max_leaves=6,
)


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
    text = json.dumps({"list": items} | others, indent=indent, ensure_ascii=False).replace(
        "\n", newline
    )
    longer = json_text.add(json_text.add(text, ["list"], new), [], new, key="new")

    assert json.loads(longer) == others | {"list": [*items, new], "new": new}
    assert json_text.remove(json_text.remove(longer, ["list", len(items)]), ["new"]) == text

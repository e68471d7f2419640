import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.code import outline


def told(source, file_type, **options):
    lines = textwrap.dedent(source).strip().split("\n")
    return [
        f"{'.' * entry.depth}{entry.first}-{entry.last} {entry.text}"
        for entry in outline.entries(lines, file_type, **options)
    ]


def repeated(line, times, depth):
    return "\n".join([" " * depth + line] * times)


def test_a_definition_has_its_signature_and_the_first_sentence_about_it():
    source = '''
        # What a cart may hold. More is refused.
        MOST = 3
        class Cart(Base):
            """A shopper's goods.

            More words."""
            total: int = 0
            owner: str
            @cached(60)
            def add(
                self,
                item: Item,
                count: int = 1,
            ) -> None:
                def hidden(): ...
        '''
    assert told(source, "py") == [
        "2-2 MOST — What a cart may hold",
        "3-15 class Cart(Base) {total, owner} — A shopper's goods",
        ".9-15 def add(self, item: Item, count: int) -> None",
    ]


def test_an_entry_has_the_name_that_it_defines():
    assert outline.entries(["", "func (c *Cart) Add(n int) error {", "}"], "go") == [
        outline.Entry(2, 3, 0, "Add", "func (c *Cart) Add(n int) error")
    ]


@pytest.mark.parametrize("parse", [True, False])
@pytest.mark.parametrize(
    ("file_type", "source", "wanted"),
    [
        ("py", "@route('hush')\ndef go(a='hush', b=f(77, hush), c=-77):\n  1", "def go(a, b, c)"),
        ("py", 'KEY = """\ndef hush():\n"""', "KEY"),
        ("py", "def go(a: Literal['hush', 77]): return hush", "def go(a: Literal[…, …])"),
        ("py", "# KEY = 'hush'\ndef go(): ...", "def go()"),
        ("ts", "export const KEY: 'hush' = hush(77);", "export const KEY"),
        ("ts", "type Mode = 'hush' | 77;", "type Mode"),
        ("ts", "const go = (a = /x,hush/, { b = 77 }) => hush;", "const go = (a, { b }) =>"),
        ("ts", "const T = `\n${a ? `hush` : 77}\nfunction hush() {}\n`;", "const T"),
        ("js", "function go(a = { hush: [77, 1] }, b) {\n}", "function go(a, b)"),
        ("go", 'const Key = "hush"', "const Key"),
        ("rs", "fn go<'a>(a: &'a [u8; 77]) -> u8 { hush }", "fn go<'a>(a: &'a [u8; …]) -> u8"),
        ("java", 'void go(@Named("hush") int a) {\n}', "void go(@Named(…) int a)"),
        ("cs", 'void Go(string a = @"hush", int b = 77) {\n}', "void Go(string a, int b)"),
        ("c", "#define KEY hush", "#define KEY"),
        ("c", "#define TWICE(a) (a * hush)", "#define TWICE(a)"),
        ("rb", "def go(a = :hush, b: :hush)\nend", "def go(a, b)"),
        ("php", "<?php\nfunction go($a = 'hush') {\n}", "function go($a)"),
        ("kt", "fun go(a: Int = 77) = hush", "fun go(a: Int)"),
        ("sh", "KEY=hush", "KEY"),
        ("sql", "insert into keys values ('hush', 77);", "insert into keys"),
        ("sql", "alter role app with password 'hush';", "alter role app"),
        ("sql", "create type mode as enum ('hush');", "create type mode"),
        (
            "sql",
            "create function go(a int default 77, b text = 'hush') returns int as $$ hush $$;",
            "create function go(a int, b text) returns int",
        ),
    ],
)
def test_no_value_is_shown(file_type, source, wanted, parse):
    assert [text.partition(" ")[2] for text in told(source, file_type, parse=parse)] == [wanted]


COMPONENT = f"""
export function Page({{ id }}: Props) {{
  const [cart, setCart] = useState("hush");
  const [paid, setPaid] = useState(77);

  // Keep the badge fresh.
  useEffect(() => {{
    poll();
  }}, []);

  function pay() {{
    const local = 1;
  }}

  const total = sum(cart);
{repeated("track(total);", 8, 2)}

  return (
    <main>
      {{/* Catalog */}}
      <div>
{repeated("<p>Don't hush</p>", 45, 8)}
      </div>
      {{paid && (
        <Receipt onClose={{reset}}>
{repeated("hush hush", 45, 10)}
        </Receipt>
      )}}
    </main>
  );
}}
"""


@pytest.mark.parametrize("parse", [True, False])
def test_a_long_component_is_divided_into_state_handlers_runs_and_branches(parse):
    assert told(COMPONENT, "tsx", parse=parse) == [
        "1-125 export function Page({ id }: Props)",
        ".2-3 state: cart, paid",
        ".6-8 Keep the badge fresh",
        ".10-12 function pay()",
        ".14-22 total, track, sum",
        ".24-124 return",
        "..27-73 Catalog",
        "..74-122 {paid}, Receipt, reset",
    ]


def test_sql_lists_its_statements_and_the_steps_of_a_long_function():
    source = f"""
-- What was sold.
create table sales (
  id int primary key,
  total int default 77
);
alter table sales add column note text default 'hush';
alter table sales enable row level security;
create policy "Own sales" on sales for select using (true);
create trigger touch after insert on sales for each row execute function touch();
create function pay(p_id int) returns void as $$
begin
  -- Refuse strangers.
  if p_id is null then
{repeated("raise exception 'hush';", 45, 4)}
  end if;
  insert into sales values (
{repeated("77,", 45, 4)}
  );
end;
$$ language plpgsql;
"""
    assert told(source, "sql") == [
        "2-5 create table sales {id, total} — What was sold",
        "6-6 alter table sales {note}",
        "7-7 alter table sales enable row level security",
        '8-8 create policy "Own sales" on sales',
        "9-9 create trigger touch after insert on sales",
        "10-108 create function pay(p_id int) returns void",
        ".13-59 Refuse strangers",
        ".60-106 insert into sales",
    ]


def test_a_run_of_tests_is_one_entry():
    tests = "".join(f"    #[test]\n    fn {name}() {{}}\n" for name in ("adds", "pays", "ships"))
    assert told(f"enum Mode {{ On, OFF }}\nmod tests {{\n{tests}}}", "rs") == [
        "1-1 enum Mode {On, OFF}",
        "2-9 mod tests",
        ".3-8 3 tests: adds, pays, ships",
    ]


def test_a_long_statement_that_defines_nothing_is_listed():
    source = f"// Takes payment.\napp.post('/hush', () => {{\n{repeated('let a = 1;', 20, 2)}\n}});"
    assert told(source, "js") == ["2-23 Takes payment"]


def test_a_file_too_big_to_parse_is_still_outlined_to_its_end():
    source = "".join(f"def step_{n}(a=1):\n    return {'a + ' * 20}a\n" for n in range(1000))
    assert told(source, "py") == [f"{2 * n + 1}-{2 * n + 2} def step_{n}(a)" for n in range(1000)]


@pytest.mark.parametrize("file_type", ["md", "json", "yaml", "env", "lock", "toml", "txt", ""])
def test_prose_and_data_have_no_outline(file_type):
    assert told("KEY=hush\ndef go():\n  pass", file_type) == []


@settings(max_examples=150)
@given(
    st.sampled_from(["tsx", "py", "rs", "go", "rb", "php", "c", "kt", "sql"]),
    st.integers(0, 125),
    st.text("\"'`\\/*#$-(){}<>=; \na", max_size=12),
)
def test_entries_of_damaged_code_are_in_order_and_inside_the_file(file_type, at, noise):
    lines = COMPONENT.split("\n")
    lines[at:at] = noise.split("\n")
    found = outline.entries(lines, file_type)
    assert all(1 <= entry.first <= entry.last <= len(lines) for entry in found)
    assert [entry.first for entry in found] == sorted(entry.first for entry in found)

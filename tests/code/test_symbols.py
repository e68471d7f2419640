import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from subagent_reuse.code import grammars, symbols

SOURCES = {
    "py": '''
        RATE = 1
        low, high = 1, (
            2)
        type Id = int
        @cached(
            1)
        def price(a):
            local = """
        text"""
            def inner(): ...
            return a
        class Cart:
            X = 1
            MOST: int = 3
            total = lambda self: 1
        try:
            import a
        except ImportError:
            a = None
        ''',
    "js": """
        const fs = require('fs');
        export const { low, b: high } = limits;
        module.exports.go = function () {
          const local = 1;
        };
        exports.RATE = 2;
        const api = {
          size: 1,
          get(id) {
            return id;
          },
          put: async () => {},
        };
        module.exports = { most: 3 };
        class Cart { X = 1; add = () => 1; }
        export default function () {}
        """,
    "ts": """
        export interface Item {
          id: string;
          price(): number;
        }
        enum Mode { On, Off = 2 }
        export class Cart {
          static readonly most = 3;
          @Log()
          // why
          add(a: number) {
          }
        }
        namespace Tax {
          export const rate = 1;
        }
        type Id = { a: 1 };
        """,
    "tsx": """
        export const Page = React.memo(({ a }: Props) => {
          const [n, setN] = useState(0);
          const save = useCallback(() => {
            setN(1);
          }, []);
          return <p onClick={() => 1}>{n}</p>;
        });
        """,
    "go": """
        package shop
        const (
        \tRate = 1
        \tA, B = 1, 2
        )
        const (
        \tOn = iota
        \tOff
        )
        var (
        \tcount int
        )
        type Cart struct {
        \tX, Y int
        \tBase
        }
        type Priced interface { Price() int }
        func (c *Cart) Add() {
        \tconst local = 1
        }
        """,
    "rs": """
        mod other;
        const RATE: u8 = 1;
        #[derive(
            Debug)]
        /// A cart.
        pub struct Cart<T> {
            total: T,
        }
        enum Mode { A, Off(u8) }
        impl<T> Show for Cart<T> {
            const N: u8 = 1;
            fn show(&self) {
                fn inner() {}
            }
        }
        lazy_static! {
            static ref NAMES: u8 = 1;
        }
        """,
    "java": """
        class Cart {
            static final int rate = 1, most = 2;
            private final int X = 0;
            @Override
            public int add(int a) {
                int local = 1;
            }
            enum Mode { ON, Off }
            interface Priced { int least = 1; }
        }
        """,
    "cs": """
        namespace Shop
        {
            public class Cart
            {
                const int Rate = 1, Most = 2;
                static readonly int Least = 0;
                public int X { get; set; }
                int total;
                [Test]
                public void Add()
                {
                }
                public static Cart operator +(Cart a, Cart b) => a;
            }
        }
        """,
    "c": """
        #define RATE \\
            1
        int add(int a);
        char *name(void);
        extern int other;
        static int low = 1, high[2];
        int (*hook)(int);
        enum { On, Off };
        typedef struct {
            const int X;
        } cart;
        static char *
        name(void)
        {
            int local;
        }
        """,
    "cpp": """
        namespace shop {
        constexpr int kRate = 1;
        template <class T>
        class Cart {
        public:
            static constexpr int kMost = 2;
            void add(int a);
            ~Cart() {}
            int total;
        };
        int &Cart::add(int a) {
        }
        }
        """,
    "rb": """
        module Shop
          Rate = 1
          QUERY = <<~SQL
            select 1
          SQL
          class Cart < Base
            class << self
              def make; end
            end
            private def total=(a)
              local = 1
            end
          end
        end
        """,
    "php": """
        <?php
        define('RATE', 1);
        defined('MOST') or define("MOST", 2);
        const A = 1, B = 2;
        class Cart {
            const Least = 0;
            private int $total = 0, $n;
            public function add() {
                $local = 1;
            }
        }
        if (!function_exists('go')) {
            function go() {}
        }
        """,
    "sql": """
        -- it's a cart; really
        create table if not exists public.carts (
          id int default ';',
          "total" numeric(1, 2)
            not null,
          primary key (id)
        );
        create or replace function add(a int) returns int as $fn$
        begin
        create table t (a int);
          return $$ ' $$;
        end;
        $fn$ language plpgsql;
        alter table carts add column note text,
          add constraint c check (true);
        create policy "own carts" on carts
          using (true);
        CREATE TRIGGER touch AFTER INSERT ON carts BEGIN
          SELECT CASE WHEN 1 THEN 2 END;
          SELECT 1;
        END;
        """,
    "kt": """
        const val RATE = 1
        data class Cart(val a: Int) {
            private const val Most = 2
            suspend fun add(a: Int) {
                val local = 1
            }
        }
        """,
}
WINDOWS = {
    "py": "        local = 1\n\n    def add(self):\n        return 1\n\ndef cut(\n    a,",
    "ts": "    const local = 1;\n  }\n\n  add(\n    a: number,\n  ): void {\n    go();\n  }\n}\n"
    "export function cut() {\n  if (a) {\n    go(`\ntext",
    "go": "\treturn 1\n}\n\nfunc Cut() {\nloop:\n\tfor {\n\t\tgo func() {\n",
    "cs": "        }\n        const int Rate = 1;\n        public void Cut(int a)\n        {\n"
    "            if (a)\n            {",
    "java": "    }\n    private static final int rate = 1;\n    void cut() {\n        go();",
    "c": "    int local = 1;\n}\n#define RATE 1\nint cut(int a)\n{\n    go();",
    "rs": "    }\n}\n#[test]\nfn cut() {\n    let a = [",
    "rb": "    local = 1\n  end\n  def empty\n  end\n  def cut\n    if a",
    "sql": "  return 1;\nend;\n$$;\ncreate view v as select 1;\ncreate function cut() as $$\n"
    "begin\n  select 1;",
}
IN_SOURCES = {
    "py": "constant RATE 1-1, constant low 2-3, constant high 2-3, type Id 4-4, "
    "function price 5-11, .function inner 10-10 local, type Cart 12-15, .field X 13-13, "
    ".constant MOST 14-14, .function total 15-15, constant a 19-19",
    "js": "constant low 2-2, constant high 2-2, function go 3-5, constant RATE 6-6, "
    "constant api 7-13, .function get 9-11, .function put 12-12, constant most 14-14, "
    "type Cart 15-15, .field X 15-15, .function add 15-15, function default 16-16",
    "ts": "type Item 1-4, .field id 2-2, .function price 3-3, type Mode 5-5, .field On 5-5, "
    ".field Off 5-5, type Cart 6-12, .constant most 7-7, .function add 8-11, "
    "type Tax 13-15, .constant rate 14-14, type Id 16-16, .field a 16-16",
    "tsx": "function Page 1-7, .function save 3-5 local",
    "go": "constant Rate 3-3, constant A 4-4, constant B 4-4, constant On 6-7, "
    "constant Off 6-8, constant count 11-11, type Cart 13-16, .field X 14-14, "
    ".field Y 14-14, type Priced 17-17, .function Price 17-17, function Add 18-20",
    "rs": "constant RATE 2-2, type Cart 3-8, .field total 7-7, type Mode 9-9, .field A 9-9, "
    ".field Off 9-9, type Cart 10-15, .constant N 11-11, .function show 12-14, "
    "..function inner 13-13 local, constant NAMES 17-17",
    "java": "type Cart 1-10, .constant rate 2-2, .constant most 2-2, .field X 3-3, "
    ".function add 4-7, .type Mode 8-8, ..constant ON 8-8, ..field Off 8-8, "
    ".type Priced 9-9, ..constant least 9-9",
    "cs": "type Cart 3-14, .constant Rate 5-5, .constant Most 5-5, .constant Least 6-6, "
    ".field X 7-7, .field total 8-8, .function Add 9-12, .function operator 13-13",
    "c": "constant RATE 1-2, constant low 6-6, constant high 6-6, constant hook 7-7, "
    "constant On 8-8, constant Off 8-8, type cart 9-11, .field X 10-10, "
    "function name 12-16",
    "cpp": "constant kRate 2-2, type Cart 3-10, .constant kMost 6-6, .function ~Cart 8-8, "
    ".field total 9-9, function add 11-12",
    "rb": "type Shop 1-14, .constant Rate 2-2, .constant QUERY 3-5, .type Cart 6-13, "
    "..function make 8-8, ..function total 10-12",
    "php": "constant RATE 2-2, constant MOST 3-3, constant A 4-4, constant B 4-4, "
    "type Cart 5-11, .constant Least 6-6, .field total 7-7, .field n 7-7, "
    ".function add 8-10, function go 13-13",
    "sql": "type carts 2-7, .field id 3-3, .field total 4-5, function add 8-13, "
    "field note 14-14, type own carts 16-17, function touch 18-21",
    "kt": "constant RATE 1-1, type Cart 2-7, .constant Most 3-3, .function add 4-6",
}
IN_WINDOWS = {
    "py": "function add 3-4, function cut 6-7",
    "ts": "function add 4-8, function cut 10-13",
    "go": "function Cut 4-8",
    "cs": "constant Rate 2-2, function Cut 3-6",
    "java": "constant rate 2-2, function cut 3-4",
    "c": "constant RATE 3-3, function cut 4-6",
    "rs": "function cut 3-5",
    "rb": "function empty 3-4, function cut 5-6",
    "sql": "type v 4-4, function cut 5-7",
}


def lines_of(file_type):
    return textwrap.dedent(SOURCES[file_type]).strip().split("\n")


def told(lines, file_type):
    """Spell each definition with a dot for each level of depth, and lines counted from 1."""
    return [
        f"{'.' * found.depth}{found.kind} {found.name} {found.first + 1}-{found.last + 1}"
        + " local" * found.is_local
        for found in symbols.definitions(lines, file_type)
    ]


@pytest.mark.parametrize("file_type", SOURCES)
def test_every_definition_in_a_file_is_found_with_its_lines(file_type):
    assert told(lines_of(file_type), file_type) == IN_SOURCES[file_type].split(", ")


@pytest.mark.parametrize("file_type", WINDOWS)
def test_a_window_lists_the_definition_that_its_end_cuts_off(file_type):
    assert told(WINDOWS[file_type].split("\n"), file_type) == IN_WINDOWS[file_type].split(", ")


def test_the_variables_of_a_callback_are_no_constants_or_functions():
    lines = ["const app = http.serve(() => {", "  const [a] = use(() => 1);", "  let b;", "});"]
    assert told(lines, "js") == ["constant app 1-4"]


def test_prose_defines_nothing():
    assert told(["def add():", "    pass"], "md") == []


def test_text_that_takes_too_long_to_parse_is_given_up():
    grammar, lines = grammars.grammar_for("js"), ["let a = 1;"] * 1000
    assert grammars.parse(grammar, lines, 60).named_child_count == 1000
    assert grammars.parse(grammar, lines, -1) is None


@pytest.mark.parametrize("file_type", SOURCES)
def test_hostile_nesting_is_survived(file_type):
    for lines in (
        ["(" * 3000 + ")" * 3000],
        ["class A { function f() {"] * 600 + ["}}"] * 600,
        [" " * depth + "def f():" for depth in range(600)] + [" " * 600 + "'a'"],
        ["x = " + 'f"{' * 600],
    ):
        assert all(found.depth < 30 for found in symbols.definitions(lines, file_type))


@settings(max_examples=150)
@given(st.sampled_from(list(SOURCES)), st.integers(0, 20), st.integers(0, 20), st.text(max_size=5))
def test_definitions_stay_inside_any_window_and_in_order(file_type, start, size, noise):
    lines = [*lines_of(file_type)[start : start + size], noise]
    found = symbols.definitions(lines, file_type)
    assert all(0 <= each.first <= each.opening <= each.last < len(lines) for each in found)
    tops = [each.opening for each in found if not each.depth]
    assert tops == sorted(tops)

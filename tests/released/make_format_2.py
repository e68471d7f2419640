"""How format_2/ was written. It runs only with the Python of an installation of commit a0d2562.

Usage, from the repository's root:
    PYTHON -m tests.released.make_format_2 EMPTY_FOLDER CLAUDE_EXECUTABLE
The fixture's folder was /fixture.
"""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from subagent_reuse.base import config
from subagent_reuse.clients.claude.recorder import Recorder
from subagent_reuse.service.facade import Service

from tests.support.postgres import Postgres

FILES = {
    "src/tax.py": "from rates import RATE\n\n\ndef vat(net):\n    return net * RATE\n",
    "src/rates.py": "RATE = 0.2\n",
    "src/cart.py": "def total(lines):\n    return sum(lines)\n",
    "src/Mail.py": "def send(to):\n    return to\n",
}
TAX = """## Tax

- `vat()` in src/tax.py charges a fifth.
- `vat()` in src/tax.py rounds like a walrus.
- `RATE` in src/rates.py is the only rate."""
CART = """## Cart

| Function | Does |
|---|---|
| `total()` in src/cart.py | Sums its lines |
| `total()` in src/cart.py | Feeds a narwhal |

src/cart.py has no discounts."""
SECRET = "src/Mail.py signiert mit q8Zr4Kd92LmXw7Tb3Vn6Yc1Hs5Jf0Pg2 jeden Brief."

root, target = Path(sys.argv[1]), Path(__file__).resolve().with_name("format_2")


class Member:
    def __init__(self, home, shop, url):
        self.home, self.shop = root / home, root / shop
        self.home.mkdir()
        for name, text in FILES.items():
            (self.shop / name).parent.mkdir(parents=True, exist_ok=True)
            (self.shop / name).write_text(text)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{root}/bin:/usr/bin:/bin",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_PROJECT_PATH": str(self.shop),
            "SUBAGENT_DATA_DIR": str(self.home / ".subagent-reuse"),
            "CLAUDE_PROJECTS_DIR": str(self.home / ".claude" / "projects"),
            "SUBAGENT_TEAM_URL": url,
            "SUBAGENT_TEAM_PROJECT": "shop",
        }

    def run(self, *arguments, stdin=""):
        command = [sys.executable, "-m", "subagent_reuse", *map(str, arguments)]
        options = {"cwd": self.shop, "env": self.env, "input": stdin, "text": True}
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, **options).stdout

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def session(self, age):
        session = Recorder.new_session(self.home / ".claude" / "projects", str(self.shop))
        session.clock = time.time() - age
        return session.user("Go.")

    def agent(self, agent_id, age, files, report):
        session = self.session(age)
        agent = session.spawn("Look into it.", f"Task of {agent_id}", agent_id=agent_id)
        for name in files:
            agent.read(name)
        agent.say(f"So far {files[0]} looks like a lemur.").read(files[0])
        session.collect(agent, report)
        return session

    def finding(self, word):
        [found] = [f for f in self.json("findings")["findings"] if word in f["text"]]
        return found["finding_id"]


(root / "bin").mkdir()
(root / "bin" / "claude").symlink_to(sys.argv[2])
with Postgres() as server:
    database = server.new_team()
    ann = Member("home", "shop", server.url("member_a", database))
    bob = Member("bob", "bobs-shop", server.url("member_b", database))
    cy = Member("cy", "cys-shop", server.url("team_owner", database))
    cy.run("sync", "--set-up")
    ann.run("setup", "--brief-prompts")

    gone = [
        ann.agent("gone", 900, ["src/tax.py", "src/rates.py"], TAX),
        ann.agent("finished", 800, ["src/Mail.py"], SECRET),
        ann.agent("forgotten", 700, ["src/cart.py"], "src/cart.py hides a unicorn."),
        ann.session(600).read("src/rates.py").say("`RATE` in src/rates.py suits an ibex."),
    ]
    ann.agent("kept", 500, ["src/cart.py"], CART)
    with closing(Service(config.load(ann.env), patient=True)) as service:
        for tool, arguments in [
            ("log_work", {"agent_id": "gone", "notes": "Mind the okapi in src/rates.py."}),
            ("register_agent", {"agent_id": "manual", "description": "By hand", "files": ["src"]}),
            (
                "log_work",
                {"agent_id": "manual", "notes": "A dingo.", "files_read": ["src/Mail.py"]},
            ),
            ("mark_done", {"agent_id": "finished"}),
        ]:
            service.call(tool, arguments)
    ann.run("note", "Totals are in cents.", "-f", "src/cart.py")
    ann.run("note", SECRET.replace("Brief", "Zettel"))
    given = {"prompt": "What does vat() in src/tax.py charge?", "description": "Ask about the tax"}
    ann.run(
        "hook", stdin=json.dumps({"tool_name": "Agent", "tool_use_id": "t1", "tool_input": given})
    )
    ann.run("forget", "forgotten")
    ann.run("note", "`vat()` in src/tax.py does not round.", "--replaces", ann.finding("walrus"))
    retracted = ann.finding("narwhal")
    ann.run("retract", retracted)

    cy.agent("cys", 400, ["src/Mail.py"], "`send()` in src/Mail.py carries a tapir.")
    cy.run("export", root / "cy.jsonl")
    ann.run("import", root / "cy.jsonl")
    ann.run("sync")
    bob.agent("bobs", 300, ["src/cart.py"], "`total()` in src/cart.py counts a gecko.")
    bob.run("sync")
    bob.run("retract", bob.finding("no discounts"))
    bob.run("sync")
    ann.run("sync")
    with server.connect(database=database) as admin:
        rows = admin.execute("SELECT author, key, body FROM subagent_reuse.records ORDER BY 1, 2")
        records = [[author, key, body and body.decode()] for author, key, body in rows]

for session in gone:
    shutil.rmtree(session.path.with_suffix(""), ignore_errors=True)
    session.path.unlink()
ann.run("scan")

claude = ann.home / ".claude"
shutil.copytree(
    ann.home / ".subagent-reuse", target / "data", ignore=shutil.ignore_patterns("*.lock")
)
shutil.copytree(ann.shop, target / "shop")
shutil.copytree(next((claude / "projects").iterdir()), target / "transcripts")
shutil.copytree(claude / "skills", target / "skills")
shutil.copy(claude / "settings.json", target)
ann.run("export", target / "export.jsonl")
results = {
    "agents": ann.json("agents", "--all"),
    "findings": ann.json("findings")["findings"],
    "briefings": ann.json("briefings"),
    "retracted": retracted,
    "server": json.loads((ann.home / ".claude.json").read_text())["mcpServers"],
    "team_records": records,
}
for listed in results["agents"]["agents"]:
    results[listed["agent_id"]] = ann.json("show", listed["agent_id"])
(target / "results.json").write_text(json.dumps(results, indent=1) + "\n")

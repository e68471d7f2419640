"""How format_1/ was written. It runs only with the Python of an installation of commit aeda0cb.

Usage: PYTHON make_format_1.py EMPTY_FOLDER CLAUDE_EXECUTABLE. The fixture's was /fixture.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from subagent_reuse.service.core import Service
from subagent_reuse.transcripts.recorder import Recorder

from subagent_reuse import config

FILES = {
    "src/tax.py": "from rates import RATE\n\n\ndef vat(net):\n    return net * RATE\n",
    "src/rates.py": "RATE = 0.2\n",
    "src/cart.py": "def total(lines):\n    return sum(lines)\n",
    "src/mail.py": "SENDER = 'shop'\n",
}

root, target = Path(sys.argv[1]), Path(__file__).with_name("format_1")
home, shop = root / "home", root / "shop"
for name, text in FILES.items():
    (shop / name).parent.mkdir(parents=True, exist_ok=True)
    (shop / name).write_text(text)
(root / "bin").mkdir()
(root / "bin" / "claude").symlink_to(sys.argv[2])
home.mkdir()
os.environ.clear()
os.environ.update(HOME=str(home), PATH=f"{root}/bin:/usr/bin:/bin")
os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
os.chdir(shop)


def run(*arguments, stdin=""):
    command = [sys.executable, "-m", "subagent_reuse", *arguments]
    return subprocess.run(command, input=stdin, text=True, check=True, capture_output=True).stdout


def agent(agent_id, age, files, report):
    session = Recorder.new_session(home / ".claude" / "projects", str(shop))
    session.clock = time.time() - age
    worker = session.user("Go.").spawn("Look into it.", f"Task of {agent_id}", agent_id=agent_id)
    for name in files:
        worker.read(name)
    session.collect(worker, report)
    return worker


run("setup")
secret = "src/mail.py has `define('DB_PASSWORD', 'h7Kq2mZp9')`."
tax = "## Tax\n\n- `vat()` in src/tax.py charges a fifth.\n- Nothing else calls `vat()`."
agents = [
    agent("gone", 900, ["src/tax.py", "src/rates.py"], tax),
    agent("finished", 800, ["src/mail.py"], secret),
    agent("split", 700, ["src/cart.py"], "src/cart.py adds up an aardvark."),
    agent("forgotten", 600, ["src/cart.py"], "src/cart.py hides a unicorn."),
]
agent("split", 500, ["src/mail.py"], "src/mail.py sends a badger.")
agent("kept", 400, ["src/cart.py"], "src/cart.py sums its lines without rounding.")
with closing(Service(config.load(), patient=True)) as service:
    for tool, arguments in [
        ("log_work", {"agent_id": "gone", "notes": "Mind the okapi in src/rates.py."}),
        ("register_agent", {"agent_id": "manual", "description": "By hand", "files": ["src"]}),
        ("log_work", {"agent_id": "manual", "notes": "A dingo.", "files_read": ["src/mail.py"]}),
        ("mark_done", {"agent_id": "finished"}),
    ]:
        service.call(tool, arguments)
run("forget", "forgotten")
given = {"prompt": "Change src/tax.py", "description": "Change the tax"}
run("hook", stdin=json.dumps({"tool_name": "Agent", "tool_use_id": "t1", "tool_input": given}))
for worker in agents[:3]:
    shutil.rmtree(worker.path.parents[1])
    worker.path.parents[1].with_suffix(".jsonl").unlink()
run("scan")

shutil.copytree(home / ".subagent-reuse", target / "data", ignore=lambda *_: ["index.lock"])
shutil.copytree(shop, target / "shop")
shutil.copytree(next((home / ".claude" / "projects").iterdir()), target / "transcripts")
shutil.copy(home / ".claude" / "settings.json", target)
results = {"agents": json.loads(run("agents", "--all", "--json"))}
results["briefings"] = json.loads(run("briefings", "--json"))
results["server"] = json.loads((home / ".claude.json").read_text())["mcpServers"]
for listed in results["agents"]["agents"]:
    results[listed["agent_id"]] = json.loads(run("show", listed["agent_id"], "--json"))
(target / "results.json").write_text(json.dumps(results, indent=1) + "\n")

"""People with a clone, a history and an index each, and their team's database."""

import os
import time
from contextlib import closing
from subprocess import PIPE
from unittest import mock

import pytest
from msgspec import structs

from subagent_reuse.team.sharing import Sharing
from subagent_reuse.tools.service import Service

from .stdio import Server
from .world import CALLBACK, World

ZEBRA = f"{CALLBACK}:2 sends the zebra to the root."
RECORDS = "subagent_reuse.records"


class Member(World):
    def __init__(self, folder, url=""):
        folder.mkdir(exist_ok=True)
        super().__init__(folder)
        self.url = url
        self.repository = "shop"
        self.commit()

    @property
    def env(self):
        team = {"SUBAGENT_TEAM_URL": self.url, "SUBAGENT_TEAM_PROJECT": self.repository}
        return {"HOME": str(self.home), "USERPROFILE": str(self.home), **team}

    def config(self, project=None):
        alone = super().config(project)
        own = {"claude_dir": str(self.home / ".claude"), "team_url": self.url}
        return structs.replace(alone, team_project=self.repository, **own)

    def run(self, *arguments, **options):
        return super().run(*arguments, **self.env | options)

    def hook(self, *arguments):
        with mock.patch.dict(os.environ, self.env, CLAUDE_PROJECT_PATH=str(self.project)):
            return super().hook(*arguments)

    @property
    def sharing(self):
        return Sharing(self.config())

    def sync(self, **options):
        return self.sharing.sync(lambda _: None, **options)

    def sync_in_background(self, **changes):
        """Do one round of what the server's thread does."""
        Sharing(structs.replace(self.config(), **changes)).sync_if_allowed()

    def export(self):
        path = self.folder / "findings.jsonl"
        self.sharing.export(str(path))
        return path

    def import_(self, path):
        return self.sharing.import_(str(path))

    def forget(self, agent_id=None):
        with closing(Service(self.config(), waits=True)) as service:
            return service.forget(agent_id, all_projects=False)

    def known(self):
        """Return the source, status and text of each finding."""
        found = self.findings()
        return sorted((one["source"], one["status"], one["text"]) for one in found)

    def suffer(self, fault):
        """Have the index deleted or damaged, or else the project's folder renamed."""
        if fault == "deleted":
            self.lose_index()
        elif fault == "damaged":
            with (self.data / "index.db").open("r+b") as file:
                file.write(b"junk" * 10)
        else:
            self.project = self.project.rename(self.folder / "store")

    def lose_index(self):
        for path in self.data.glob("index.db*"):
            path.unlink()


class Team:
    """A new database on a server."""

    def __init__(self, server, folder):
        server.start()
        self.server, self.folder, self.name = server, folder, server.new_team()

    def member(self, role, machine=""):
        return Member(self.folder / (role + machine), self.server.url(role, self.name))

    def set_up(self):
        self.member("team_owner", os.urandom(4).hex()).sharing.set_up()

    def connect(self, role="admin"):
        return self.server.connect(role, self.name)

    def rows(self, columns="author"):
        with self.connect() as admin:
            query = f"SELECT {columns} FROM {RECORDS} WHERE body IS NOT NULL ORDER BY 1"
            return admin.execute(query).fetchall()


def sync(*members):
    return [member.sync() for member in members][-1]


def serving(member, **changes):
    env = os.environ | member.env | {"SUBAGENT_SYNC_INTERVAL_MS": "1"} | changes
    return Server(cwd=member.project, env=env, stderr=PIPE)


def until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.02)
    pytest.fail("It never happened.")

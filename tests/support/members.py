"""People with a clone, a history and an index each."""

from contextlib import closing, contextmanager

from msgspec import structs

from subagent_reuse.tools.service import Service

from .world import World


class Member(World):
    def __init__(self, folder, url=""):
        folder.mkdir()
        super().__init__(folder)
        self.url = url
        self.repository = "shop"

    @property
    def env(self):
        team = {"SUBAGENT_TEAM_URL": self.url, "SUBAGENT_TEAM_PROJECT": self.repository}
        return {"HOME": str(self.home), "USERPROFILE": str(self.home), **team}

    def config(self, project=None):
        alone = super().config(project)
        return structs.replace(alone, team_url=self.url, team_project=self.repository)

    def run(self, *arguments, **options):
        return super().run(*arguments, **self.env | options)

    @contextmanager
    def service(self):
        with closing(Service(self.config(), waits=True)) as service:
            yield service

    def sync(self, **options):
        with self.service() as service:
            return service.sharing.sync(lambda _: None, **options)

    def export(self):
        path = self.folder / "findings.jsonl"
        with self.service() as service:
            service.sharing.export(str(path))
        return path

    def import_(self, path):
        with self.service() as service:
            return service.sharing.import_(str(path))

    def forget(self, agent_id=None):
        with self.service() as service:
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

"""The `register_agent` tool."""

import os
import re
from typing import Annotated

from ..errors import InputError
from ..model import Json
from ..store import notes
from ..store.workspace import Workspace
from ..text.display import one_line
from ..text.redact import scrub
from .arguments import Arguments, Directory, Id, Paths, Text, about


class RegisterAgent(Arguments):
    """Record an agent that leaves no transcript. Its files are hashed now."""

    description: Annotated[Text, about("Its task")]
    agent_id: Annotated[Id, about("Default: a new id")] = ""
    files: Annotated[Paths, about("Files that it knows")] = ()
    directory: Directory = ""


def register_agent(workspace: Workspace, given: RegisterAgent) -> Json:
    agent_id = given.agent_id.strip() or "r" + os.urandom(8).hex()
    is_secret = scrub(agent_id) != agent_id and not workspace.store.key(agent_id)
    if is_secret or not re.fullmatch(r"[\w.:@/-]+", agent_id):
        raise InputError("`agent_id` may hold only letters, digits and _.:@/-, and no secret.")
    addition = notes.addition(workspace, agent_id, given.description, "registration", given.files)
    addition.registered_as = one_line(scrub(given.description), 200)
    place = workspace.resolve([given.directory] if given.directory.strip() else [])
    addition.directory = next(iter((*place.folders, *place.files)), addition.directory)
    workspace.opened.index.journal.add(addition)
    return {"agent_id": agent_id}

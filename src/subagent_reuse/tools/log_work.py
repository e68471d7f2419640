"""The `log_work` tool."""

from typing import Annotated

from ..model import NOTES_ID, Json
from ..store import notes
from ..store.workspace import Workspace
from .arguments import AgentId, Arguments, Id, Paths, Text, about


class LogWork(Arguments):
    """Add notes or files to what is known of an agent, or correct a finding."""

    agent_id: AgentId
    notes: Annotated[Text, about("Findings worth keeping")] = ""
    files_read: Annotated[Paths, about("Hashed now")] = ()
    files_modified: Annotated[Paths, about("Hashed now")] = ()
    replaces: Annotated[Id, about("A wrong finding_id: notes correct it, none retract it")] = ""


def log_work(workspace: Workspace, given: LogWork) -> Json:
    store = workspace.store
    # `recall` shows these roles as an `agent_id`. Anything logged for one goes to the user's notes.
    is_own = given.agent_id in ("main", "notes", "team") and not store.key(given.agent_id)
    agent_id = NOTES_ID if is_own else store.resolve(given.agent_id).id
    logged = notes.log(
        workspace, agent_id, given.notes, given.files_read, given.files_modified, given.replaces
    )
    return {"agent_id": "notes" if is_own else agent_id, **logged}

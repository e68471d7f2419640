"""Combine a fresh reading of an agent's transcript with what the index holds of that agent."""

from ..model import ADDED_KINDS, Agent, Knowledge


def keep_additions(new: Knowledge, old: Knowledge) -> None:
    """Carry over what people added. A view from the transcript wins over a declared one."""
    agent = new.agent
    agent.registered_as, agent.done = old.agent.registered_as, old.agent.done
    agent.directory, agent.last_logged = old.agent.directory, old.agent.last_logged
    new.passages += [passage for passage in old.passages if passage.kind in ADDED_KINDS]
    for path, file in old.files.items():
        if file.declared and path not in new.files:
            new.files[path] = file
        elif old.agent.last_logged and path in new.files:  # Earlier notes rest on earlier views.
            views = new.files[path].views
            views[:0] = [view for view in file.views if view.moment < views[0].moment]
        if file.declared_modified and path in new.files:
            new.files[path].modified = new.files[path].declared_modified = True


def keep_lost_beginning(new: Knowledge, old: Knowledge) -> None:
    """Carry over what came from an earlier file of the same agent, which has since been deleted."""
    began = int(new.agent.started * 1000)
    earlier = [p for p in old.passages if p.moment < began and p.kind not in ADDED_KINDS]
    new.passages[:0] = earlier
    for path, file in old.files.items():
        views = [view for view in file.views if view.moment < began]
        if path in new.files and not file.declared:
            new.files[path].views[:0] = views
            new.files[path].modified |= file.modified
        elif views:
            new.files.setdefault(path, file)
    agent = new.agent
    agent.started, agent.title = old.agent.started, old.agent.title
    agent.type = agent.type or old.agent.type
    agent.description = agent.description or old.agent.description
    agent.resumable = False


def only_additions(old: Knowledge) -> Knowledge | None:
    """Return what is left of an agent without its transcript's facts, if anything."""
    if not (old.agent.last_logged or old.agent.done):
        return None
    rest = Knowledge(Agent(old.agent.id))
    keep_additions(rest, old)
    return rest

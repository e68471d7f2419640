"""Find the turns of a main conversation that the user has rewound.

Rewound turns stay in the file. The next prompt then names an earlier line as its parent.
"""

from .lines import Line, string


class Branches:
    """Sorts lines into turns. A turn starts at a prompt, or at the first reply to a prompt."""

    def __init__(self) -> None:
        # Each line's turn, by the line's uuid. A turn's id is the uuid of its first line.
        self._turn_of: dict[str, str] = {}
        self._parent_of: dict[str, str] = {}  # by turn
        self._prompts: set[str] = set()
        self._latest = ""
        self._has_parents = False

    def add(self, line: Line) -> None:
        uuid = string(line.uuid)
        if not uuid or uuid in self._turn_of:
            return
        named = string(line.parent_uuid) or string(line.logical_parent_uuid)
        self._has_parents |= bool(named)
        # Without a known parent, a line is taken to follow the latest. A prompt that names no
        # parent at all has replaced the very first prompt.
        is_prompt = line.is_prompt
        is_restart = is_prompt and not named and self._has_parents
        turn = "" if is_restart else self._turn_of.get(named, self._latest)
        if is_prompt or (line.type == "assistant" and turn in self._prompts):
            self._parent_of[uuid], turn = turn, uuid
            self._prompts.update([uuid] if is_prompt else [])
        self._turn_of[uuid] = turn
        if line.type == "assistant" or is_prompt:
            self._latest = turn

    def abandoned(self) -> set[str]:
        """Return the uuids of the lines outside the latest turn and its ancestors."""
        live, turn = {""}, self._latest
        while turn:
            live.add(turn)
            turn = self._parent_of[turn]
        return {uuid for uuid, turn in self._turn_of.items() if turn not in live}

"""Small histories with each kind of lesson in them, for the tests of every door."""

ERROR, WAY_OUT, NEEDED = "bash: pytest: command not found", "python -m pytest", "git add --all"
UNLIKE_TASK = "Translate the welcome banner"
READ, ANSWER = "ls rooms", "attic, cellar"
_FIXES = {
    "Pin the parser's version": "poetry add lark@1.2",
    "Make the launcher executable": "chmod 755 launch",
    "Drop the stale lockfile": "rm old.lock",
}


def stumble(memory, mark="", user=None):
    """Unlike tasks meet one error, and each fails until it runs one more step. Returns the two lessons' ids.

    `mark` is added to the texts.
    """
    run = memory.run({"os": f"rocky{mark}"}, id=f"stumbling{mark}")
    for number, (title, fix) in enumerate(_FIXES.items()):
        item = run.item(f"chore-{number}", title + mark, category=f"chores{mark}", user=user)
        item.record([fix], False, output="nothing is staged")
        item.record([fix, NEEDED], True)
        stumbled = {"command": "pytest", "ok": False, "output": ERROR + mark}
        run.item(f"suite-{number}", user=user).record([stumbled, {"command": WAY_OUT, "ok": True}])
    ids = {memory.why(change.lesson).kind: change.lesson for change in memory.dream(graph=False).changes}
    return ids["pitfall"], ids.get("requirement")


def new_task(memory, mark="", user=None):
    """One that no lesson fits."""
    run = memory.run({"os": f"rocky{mark}"}, id=f"later{mark}")
    return run.item("banner", UNLIKE_TASK, category=f"chores{mark}", user=user)


def book_rooms(memory, mark=""):
    """Like tasks make one read, and pass one way with values of their own. Returns the note's and the
    workflow's ids."""
    run = memory.run({"office": "north"}, id="booking")
    for day, name in enumerate(("Ann", "Bob", "Cem"), 10):
        address = f"{name.lower()}.{day}@example.org"
        steps = [
            {"command": READ, "output": f"attic\ncellar{mark}"},
            {"tool": "find_email", "args": {"name": name}, "output": address},
            {"tool": "create_event", "args": {"email": address, "room": f"attic{mark}"}},
        ]
        run.item(name, f"Book one of the rooms for a meeting with {name}").record(steps, True)
    ids = {memory.why(change.lesson).kind: change.lesson for change in memory.dream(graph=False).changes}
    return ids["note"], ids["workflow"]


def new_booking(memory):
    run = memory.run({"office": "north"}, id="later")
    return run.item("Dana", "Book one of the rooms for a meeting with Dana")

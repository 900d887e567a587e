"""A small history with a pitfall and a requirement in it, for the tests of every door."""

ERROR, WAY_OUT, NEEDED = "bash: pytest: command not found", "python -m pytest", "git add --all"
UNLIKE_TASK = "Translate the welcome banner"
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

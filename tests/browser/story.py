"""A small history with a supersession in it, for the page's tests."""

SERVICES = ("api", "cache", "mailer", "queue")
OLD, NEW = "Append the level to the main file.", "Put the level in a drop-in file."


def tell(memory, mark=""):
    """Three runs and their dreams. The old fix passes, then fails, and the new one rescues three items.

    `mark` is added to every text.
    """
    for number in (1, 2, 3):
        with memory.run({"server": f"toy{mark}"}, id=f"run-{number}{mark}", target=f"box{mark}") as run:
            for service in SERVICES:
                title = f"Lower the log level of {service}{mark}"
                item = run.item(f"quiet_{service}{mark}", title, category=f"quiet{mark}")
                item.recall()
                steps = [f"echo level=warn >> conf/{service}.conf", f"sh bin/reload {service}"]
                attempt = item.record(steps, number == 1, output="" if number == 1 else f"still debug{mark}")
                if number == 1:
                    attempt.reflect(OLD + mark)
                if number == 3 and service != "queue":
                    steps = [f"tee conf.d/{service}.conf < warn.txt", f"sh bin/reload {service}"]
                    item.record(steps, True).reflect(NEW + mark)
        memory.dream(graph=False)


def state_facts(memory, mark=""):
    """A change, a dispute, and a proposal of each kind."""
    facts, gated = memory.facts(), memory.facts(gate=True, agent=f"mcp{mark}")
    for port, since in (("8080", "2020-03-01"), ("8443", "2021-09-14")):
        facts.remember(f"The api listens on {port}{mark}", key=f"port{mark}", value=port, valid_from=since)
    for days, source in (("30", "runbook"), ("14", "wiki")):
        facts.remember(f"Backups last {days} days{mark}", key="backups", value=days, source=source + mark)
    gated.remember(f"The mailer reads only drop-in files{mark}")
    rotation = facts.remember(f"Keys are rotated every 90 days{mark}", tags=[f"keys{mark}"])
    gated.correct(rotation.id, f"Keys are rotated every 60 days{mark}")
    gated.forget(facts.remember(f"The old wiki is on the second floor{mark}").id)

"""A dream: the stages in order, over one batch."""

from collections.abc import Callable, Sequence
from functools import partial

from dream.batch import Batch, Counts, Stage
from dream.lessons.changes import change_between
from dream.model import Change
from dream.stages.count import count
from dream.stages.credit import credit
from dream.stages.distil import distil
from dream.stages.environments import environments
from dream.stages.incidents import incidents
from dream.stages.link import link
from dream.stages.notes import notes
from dream.stages.read import read
from dream.stages.recover import recover
from dream.stages.requirements import requirements
from dream.stages.rulings import copies, rulings
from dream.stages.staleness import staleness
from dream.stages.supersede import supersede
from dream.stages.workflows import workflows

STAGES = (
    Stage("read", read, at_once=False),
    Stage("incidents", incidents, at_once=False),
    Stage("distil", distil),
    Stage("rulings", rulings, at_once=False),
    Stage("workflows", workflows),
    Stage("credit", credit),
    Stage("environments", environments),
    Stage("requirements", requirements, at_once=False),
    Stage("recover", recover),
    Stage("count", count),
    Stage("staleness", staleness),
    Stage("copies", copies),
    Stage("supersede", supersede),
    Stage("link", link, at_once=False),
    Stage("notes", notes, at_once=False),
)

Runner = Callable[[str, Callable[[], Counts]], object]
"""Calls one stage, given with its name. The Prefect flow's makes a task of it."""


def run_stages(batch: Batch, stages: Sequence[Stage] = STAGES, runner: Runner | None = None) -> Batch:
    for stage in stages:
        if runner is None:
            stage.run(batch)
        else:
            runner(stage.name, partial(stage.run, batch))
    return batch


def changes_of(batch: Batch) -> list[Change]:
    found = (change_between(batch.stored.get(id), batch.lessons[id]) for id in sorted(batch.lessons))
    return list(filter(None, found))

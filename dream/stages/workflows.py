"""Which sequences of operations are workflows, and their slots."""

from dream.batch import Batch, Counts
from dream.lessons.changes import unproven
from dream.lessons.workflows import as_workflow, is_general


def workflows(batch: Batch) -> Counts:
    weighed = batch.opened("workflow")
    for lesson in weighed:
        batch.put(as_workflow(lesson) if is_general(lesson) else unproven(lesson))
    return {"weighed": len(weighed), "workflows": len(batch.opened("workflow"))}

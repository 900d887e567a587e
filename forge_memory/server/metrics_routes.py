"""The route that Prometheus scrapes."""

from fastapi import APIRouter, Response

from forge_memory.core.errors import AccessError
from forge_memory.server.access import Caller, TheService

router = APIRouter(include_in_schema=False)


@router.get("/metrics")
def metrics(caller: Caller, service: TheService) -> Response:
    from forge_memory.admin.metrics import CONTENT_TYPE, as_text, process_metrics, stored_metrics

    if caller.user is not None:
        raise AccessError("A token that is bound to a user may not read metrics: they count every user's.")
    families = [*process_metrics(service.tallies()), *stored_metrics(service.settings, caller.skills)]
    return Response(as_text(families), media_type=CONTENT_TYPE)

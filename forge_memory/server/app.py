"""The one application behind `forge-memory serve`."""

from importlib.metadata import version

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from forge_memory.server import capture_routes, metrics_routes, problems, sign_in
from forge_memory.server.config import ServerConfig
from forge_memory.server.guard import EXTENSION_ORIGIN, Guard
from forge_memory.server.mcp.http import mcp_router
from forge_memory.server.page import site
from forge_memory.server.rest import general, requests
from forge_memory.server.service import Service


def create_app(config: ServerConfig | None = None) -> FastAPI:
    service = Service(config or ServerConfig())
    # The interactive docs would load their scripts from another site.
    app = FastAPI(
        title="Forge Memory",
        version=version("forge-memory"),
        docs_url=None,
        redoc_url=None,
        # FastAPI's own spans and logs hold URLs and errors' messages, and so sign-in codes and users' text.
        telemetry={"tracing": False, "logs": False, "operation_spans": False},
    )
    app.state.service = service
    problems.install(app)
    app.add_middleware(
        CORSMiddleware, allow_origin_regex=EXTENSION_ORIGIN, allow_methods=["*"], allow_headers=["*"]
    )
    app.add_middleware(Guard, service=service)

    requests.add_routes(app)
    app.include_router(sign_in.router)
    app.include_router(general.router)
    app.include_router(mcp_router(service))
    app.include_router(capture_routes.router)
    app.include_router(metrics_routes.router)
    site.install(app)
    return app

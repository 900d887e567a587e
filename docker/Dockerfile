# The service, and the Prefect worker. From the repository's root: docker build --file docker/Dockerfile .
FROM python:3.11-slim-bookworm AS build

ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY dream dream
COPY flows flows
COPY migrations migrations
COPY forge_memory forge_memory
RUN python -m venv /opt/forge-memory/venv \
    && /opt/forge-memory/venv/bin/pip install --constraint constraints.txt '.[server,openai]'
# The model's folder is private to whoever fetched it, and the image may be run as any user.
RUN /opt/forge-memory/venv/bin/python -I -c "from pathlib import Path; \
from forge_memory.stack.models.downloads import embedding_model; embedding_model().fetch(Path('/opt/forge-memory/home'))" \
    && chmod -R a+rX /opt/forge-memory/home

FROM python:3.11-slim-bookworm

COPY --from=build /opt/forge-memory /opt/forge-memory
RUN useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin forge
# Everything that lasts is in Postgres. The container writes only to /tmp, and fetches nothing.
ENV PATH=/opt/forge-memory/venv/bin:$PATH \
    FORGE_MEMORY_HOME=/opt/forge-memory/home \
    FORGE_MEMORY_OFFLINE=1 \
    PREFECT_HOME=/tmp/prefect \
    PYTHONUNBUFFERED=1
USER 10001
WORKDIR /tmp
EXPOSE 8765
HEALTHCHECK --interval=15s --timeout=10s --start-period=60s \
    CMD ["python", "-I", "-c", "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8765/v1/health')"]
ENTRYPOINT ["forge-memory"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8765"]

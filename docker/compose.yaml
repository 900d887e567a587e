# The service, Postgres and Neo4j. The profile "prefect" adds a Prefect server and a worker.
# Copy .env.example to .env and fill in the passwords, then: docker compose up --detach --wait
name: forge-memory

x-forge-memory: &forge-memory
  build:
    context: ..
    dockerfile: docker/Dockerfile
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-databases: &databases
  FORGE_MEMORY_POSTGRES_URL: postgresql://postgres:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/forge_memory
  FORGE_MEMORY_NEO4J_URL: bolt://neo4j:${NEO4J_PASSWORD:?set it in docker/.env}@neo4j:7687
  FORGE_MEMORY_LOG_FORMAT: ${FORGE_MEMORY_LOG_FORMAT:-}
  FORGE_MEMORY_LOG_LEVEL: ${FORGE_MEMORY_LOG_LEVEL:-}

x-prefect: &prefect
  PREFECT_API_URL: http://prefect:4200/api
  PREFECT_API_AUTH_STRING: prefect:${PREFECT_PASSWORD:?set it in docker/.env}

services:
  service:
    <<: *forge-memory
    command:
      - serve
      - --host=0.0.0.0
      - --processes=${SERVICE_PROCESSES:-2}
      - --public-url=${PUBLIC_URL:-http://127.0.0.1:${SERVICE_PORT:-8765}}
    environment: *databases
    ports:
      - 127.0.0.1:${SERVICE_PORT:-8765}:8765
    # It serves runs without Neo4j, and the graph catches up.
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 20s

  postgres:
    image: pgvector/pgvector:0.8.6-pg18
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    environment:
      POSTGRES_DB: forge_memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale-provider=builtin --builtin-locale=C.UTF-8
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-15432}:5432
    volumes:
      - ./data/postgres:/var/lib/postgresql
    # Building an HNSW index in parallel needs more than Docker's 64 MB.
    shm_size: 256mb
    healthcheck:
      # Over TCP, because the server that initialises the database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=forge_memory]
      interval: 5s
      retries: 24

  neo4j:
    image: neo4j:5.26.30-community
    restart: unless-stopped
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?set it in docker/.env}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_http_enabled: "false"
      NEO4J_server_memory_heap_max__size: 1g
      NEO4J_server_memory_pagecache_size: 256m
      NEO4J_db_tx__log_preallocate: "false"
    ports:
      - 127.0.0.1:${NEO4J_PORT:-17687}:7687
    volumes:
      - ./data/neo4j:/data
    stop_grace_period: 1m
    healthcheck:
      test:
        - CMD-SHELL
        - NEO4J_USERNAME=neo4j NEO4J_PASSWORD="$${NEO4J_AUTH#neo4j/}" cypher-shell "RETURN 1"
      interval: 15s
      timeout: 15s
      retries: 12

  prefect:
    profiles: [prefect]
    image: prefecthq/prefect:3.9.8-python3.12
    restart: unless-stopped
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_HOME: /data
      PREFECT_SERVER_API_AUTH_STRING: prefect:${PREFECT_PASSWORD:?set it in docker/.env}
      PREFECT_UI_API_URL: http://127.0.0.1:${PREFECT_PORT:-14200}/api
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      DO_NOT_TRACK: "1"
    ports:
      - 127.0.0.1:${PREFECT_PORT:-14200}:4200
    volumes:
      - ./data/prefect:/data
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:4200/api/health")
      interval: 10s
      retries: 12

  worker:
    <<: *forge-memory
    profiles: [prefect]
    entrypoint: [sh, -c, 'forge-memory deploy --cron "$$DREAM_CRON" && exec forge-memory worker']
    environment:
      <<: [*databases, *prefect]
      DREAM_CRON: ${DREAM_CRON:-0 3 * * *}
    depends_on:
      postgres: {condition: service_healthy}
      prefect: {condition: service_healthy}
    stop_grace_period: 20s
    # The image's check is for the service. A worker that cannot go on exits, and is restarted.
    healthcheck:
      disable: true

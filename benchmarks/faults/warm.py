"""Imported by the process that workers are forked from, so that one that is killed is replaced at once."""

import json
import logging
import os

import httpx  # noqa: F401

import forge_memory.client.backends.spooling
import forge_memory.graph.sync
import forge_memory.graph.writer  # noqa: F401
from forge_memory.core.settings import Settings
from forge_memory.stack.models.embedding import embedder_for

logging.getLogger("psycopg.pool").setLevel(logging.ERROR)
for _settings in json.loads(os.environ.get("FAULT_SUITE_SETTINGS", "[]")):
    os.environ.update(_settings)
    embedder_for(Settings.from_environment()).embed(["Load the model."])

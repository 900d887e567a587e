import os

from tests.facts.conftest import open_shared, shared  # noqa: F401
from tests.server.conftest import server  # noqa: F401

# A developer's own tracing settings must not send the tests' runs anywhere.
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"

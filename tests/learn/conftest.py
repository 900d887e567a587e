import gc

import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli


@pytest.fixture
def run():
    """The command, in this process."""

    def invoke(*words, status=0):
        result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    threshold = gc.get_threshold()
    yield invoke
    gc.set_threshold(*threshold)

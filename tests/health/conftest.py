import pytest
from click.testing import CliRunner

from forge_memory.cli.main import cli


@pytest.fixture
def run_command():
    return lambda *arguments: CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

import json
import time

import psycopg
from click.testing import CliRunner

from forge_memory.cli.main import cli


def sql(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statements)
        return [row[0] for row in cursor] if cursor.description else None


def command(*arguments, exit_code=0):
    result = CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)
    assert exit_code in (result.exit_code, None), result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)

import json
import time

import psycopg
from click.testing import CliRunner

from forge_memory.cli.main import cli
from forge_memory.postgres import bootstrap, upgrades


def sql(url, statements):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statements)
        return [row[0] for row in cursor] if cursor.description else None


def downgrade_skill(url, skill, revision):
    """Also below the lowest format that `forge-memory upgrade --to` takes."""
    with upgrades.transaction(url) as (connection, outer):
        bootstrap.lock_bootstrap(connection)
        upgrades.migrate(connection, outer, skill, revision, down=True)


def command(*arguments, exit_code=0):
    result = CliRunner().invoke(cli, [*map(str, arguments)], catch_exceptions=False)
    assert exit_code in (result.exit_code, None), result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.02)

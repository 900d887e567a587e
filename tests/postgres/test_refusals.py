"""Only what can pass by waiting is an outage: a client that spools would wait for ever on anything else."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from forge_memory import (
    AccessError,
    ForgeMemoryError,
    InvalidInputError,
    Memory,
    NotFoundError,
    UnavailableError,
)
from forge_memory.postgres.connections import translated
from forge_memory.postgres.skills import skill_url
from tests.postgres.helpers import sql

STATES = {
    UnavailableError: "08006 25P03 40001 40P01 53100 53200 53300 55P03 57014 57P01 58030",
    InvalidInputError: "54000 54001",
    AccessError: "28000 42501 25006",
    ForgeMemoryError: "27000 2F005 38000 40002 53400 55000 55P02 XX000 22001 23505",
}


def test_each_state_is_reported_as_what_it_is(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        for kind, states in STATES.items():
            for state in states.split():
                with pytest.raises(ForgeMemoryError) as raised, translated():
                    connection.execute(f"DO $$ BEGIN RAISE SQLSTATE '{state}'; END $$")
                assert (state, raised.type) == (state, kind)


def test_a_refused_connection_is_no_outage(memory, postgres_url, monkeypatch):
    own = skill_url(postgres_url, memory.skill)
    sql(postgres_url, f"ALTER ROLE forge_{memory.skill} NOLOGIN")
    for url, kind in ((own, AccessError), (make_conninfo(postgres_url, dbname="absent"), NotFoundError)):
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
        with pytest.raises(kind):
            Memory(memory.skill, on_outage="continue", timeout=60)

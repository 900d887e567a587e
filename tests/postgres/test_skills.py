import secrets
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors
from psycopg.conninfo import make_conninfo

from forge_memory import (
    AccessError,
    ConflictError,
    InvalidInputError,
    Memory,
    NotFoundError,
    UnavailableError,
    VersionError,
)
from forge_memory.core.names import skill_name
from forge_memory.postgres import connections, skills
from tests.client.helpers import attempt, dump, procedures, recall
from tests.postgres.helpers import downgrade_skill


@pytest.fixture
def admin(postgres_url):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def other_skill(postgres_url):
    name = f"test_{secrets.token_hex(6)}"
    skills.create_skill(postgres_url, name)
    yield name
    skills.drop_skill(postgres_url, name)


def test_two_spellings_are_one_skill(skill):
    assert skill_name("Stig-RHEL9") == "stig_rhel9"
    attempt(Memory(skill.upper().replace("_", "-")), "t", ["fix"])
    assert len(list(Memory(skill).attempts())) == 1


@pytest.mark.parametrize(
    "name",
    [
        "admin",
        "Public",
        "pg_x",
        "PG-x",
        "information_schema",
        "",
        "1a",
        "_a",
        "a b",
        'a"b',
        "a\n",
        "é",
        "a" * 49,
        None,
    ],
)
def test_names_that_are_refused(name):
    with pytest.raises(InvalidInputError):
        Memory(name)


def test_postgres_refuses_one_skills_role_in_anothers_schema(memory, other_skill, postgres_url):
    with psycopg.connect(skills.skill_url(postgres_url, memory.skill), autocommit=True) as connection:
        assert connection.execute("SELECT count(*) FROM attempts").fetchone() == (0,)
        for statement in (
            f"SELECT * FROM {other_skill}.attempts",
            f"DELETE FROM {other_skill}.lessons",
            f"SET ROLE forge_{other_skill}",
            "SET ROLE forge_admin",
            "SELECT * FROM _forge.skills",
            "CREATE TABLE mine (n int)",
            "CREATE TABLE public.mine (n int)",
            "DROP TABLE attempts",
            "UPDATE alembic_version SET version_num = 'x'",
        ):
            with pytest.raises(errors.InsufficientPrivilege):
                connection.execute(statement)


@pytest.mark.filterwarnings("ignore:The graph was not updated")
def test_a_skills_own_credential_does_everything_for_that_skill_and_nothing_else(
    memory, other_skill, postgres_url, monkeypatch
):
    own_url = skills.skill_url(postgres_url, memory.skill)
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", own_url)
    own = Memory(memory.skill)
    attempt(own, "t", ["fix"])
    own.revert(own.dream().id)
    assert own.forget(item="t").removed["attempts"] == 1
    assert skills.list_skills(own_url) == [memory.skill]
    for refused in (
        lambda: Memory(other_skill),
        lambda: Memory("test_new"),
        lambda: skills.drop_skill(own_url, memory.skill),
    ):
        with pytest.raises(AccessError, match="credential"):
            refused()


def test_the_owner_has_no_power_beyond_its_tables(memory, admin):
    powers = "SELECT rolsuper, rolcreaterole, rolcanlogin FROM pg_roles WHERE rolname = 'forge_admin'"
    assert admin.execute(powers).fetchone() == (False, False, False)
    if admin.info.dbname == "forge_memory":
        public = "SELECT has_database_privilege('public', current_database(), 'CONNECT')"
        assert admin.execute(public).fetchone() == (False,)


def test_migrations_go_down_and_up(memory, postgres_url):
    tables = dump(postgres_url, memory.skill).keys()
    downgrade_skill(postgres_url, memory.skill, "base")
    assert dump(postgres_url, memory.skill) == {"alembic_version": []}
    again = Memory(memory.skill)
    assert dump(postgres_url, memory.skill).keys() == tables
    attempt(again, "t", ["fix"])
    assert procedures(recall(again, "t")) == [["fix"]]


def test_a_newer_schema_is_refused(memory, admin):
    admin.execute(f"UPDATE {memory.skill}.alembic_version SET version_num = '9999'")
    with pytest.raises(VersionError, match="Upgrade"):
        Memory(memory.skill)


def test_someone_elses_schema_is_neither_taken_nor_dropped(skill, admin, postgres_url):
    admin.execute(f"CREATE SCHEMA {skill}")
    try:
        with pytest.raises(ConflictError, match="not Forge Memory's"):
            Memory(skill)
        with pytest.raises(NotFoundError):
            skills.drop_skill(postgres_url, skill)
    finally:
        admin.execute(f"DROP SCHEMA {skill}")


def test_first_users_at_once_get_one_skill_and_dropping_it_leaves_nothing(skill, admin, postgres_url):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda _: skills.create_skill(postgres_url, skill), range(4))) == 1
    memory = Memory(skill)
    skills.drop_skill(postgres_url, skill)
    assert admin.execute("SELECT 1 FROM pg_roles WHERE rolname = %s", [f"forge_{skill}"]).fetchone() is None
    with pytest.raises(NotFoundError, match="gone"):
        memory.run()
    with pytest.raises(NotFoundError, match="no skill"):
        Memory(skill, create=False)


def test_a_guest_with_no_superuser_leaves_the_hosts_rights_alone(skill, admin, postgres_url, monkeypatch):
    host = f"host_{secrets.token_hex(6)}"
    admin.execute(f"CREATE ROLE {host} LOGIN CREATEROLE PASSWORD '{host}'")
    admin.execute(f"CREATE DATABASE {host} OWNER {host}")
    url = make_conninfo(postgres_url, user=host, password=host, dbname=host)
    try:
        with psycopg.connect(postgres_url, dbname=host, autocommit=True) as provider:
            provider.execute(f"CREATE SCHEMA ext AUTHORIZATION {host}; CREATE EXTENSION vector SCHEMA ext")
            # On a fresh server it would have made this role itself, and so be able to grant it.
            if provider.execute("SELECT 1 FROM pg_roles WHERE rolname = 'forge_admin'").fetchone():
                provider.execute(f"GRANT forge_admin TO {host} WITH ADMIN OPTION")
        with monkeypatch.context() as patch:
            patch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
            memory = Memory(skill)
        attempt(memory, "t", ["fix"])
        memory.dream(graph=False)
        assert procedures(recall(memory, "t")) == [["fix"]]
        rights = "SELECT pg_get_userbyid(datdba), has_database_privilege('public', oid, 'CONNECT')"
        assert admin.execute(f"{rights} FROM pg_database WHERE datname = %s", [host]).fetchone() == (
            host,
            True,
        )
        skills.drop_skill(url, skill)
    finally:
        connections.close_pool(url)
        admin.execute(f"DROP DATABASE {host} WITH (FORCE)")
        admin.execute(f"DROP ROLE IF EXISTS forge_{skill}; DROP OWNED BY {host}; DROP ROLE {host}")


def test_a_cut_connection_is_replaced(memory, admin, postgres_url, monkeypatch):
    monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", skills.skill_url(postgres_url, memory.skill))
    own = Memory(memory.skill)
    cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s"
    assert admin.execute(cut, [f"forge_{memory.skill}"]).rowcount
    attempt(own, "t", ["fix"])
    assert len(list(memory.attempts())) == 1


def test_bad_urls_say_what_is_wrong_and_keep_the_password(postgres_url, closed_port, monkeypatch):
    for url, error in (
        (f"postgresql://u:hunter2@127.0.0.1:{closed_port}/db", UnavailableError),
        (make_conninfo(postgres_url, password="hunter2"), AccessError),
        ("mysql://u:hunter2@127.0.0.1/db", InvalidInputError),
    ):
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
        with pytest.raises(error) as raised:
            Memory("test_unreached")
        assert "hunter2" not in str(raised.value)

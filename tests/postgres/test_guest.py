"""A guest in someone else's Postgres: the oldest and the newest, direct and behind PgBouncer."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from forge_memory import AccessError, ConflictError, Memory, VersionError
from forge_memory.postgres import connections, gauges, inspecting, skills
from forge_memory.postgres.page import across
from forge_memory.server.tokens import Tokens
from tests.client.helpers import attempt, procedures, recall
from tests.conftest import TEST_HOME
from tests.postgres import catalogue, hosts
from tests.postgres.helpers import command, sql

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")

# Laid out as Supabase is, but more generous: these default privileges hold in every schema.
HOST_ROLES = f"""
    CREATE ROLE landlord LOGIN CREATEROLE CREATEDB PASSWORD '{hosts.PASSWORD}';
    CREATE ROLE anon NOLOGIN;
    CREATE ROLE authenticated NOLOGIN;
    CREATE ROLE forge_billing LOGIN PASSWORD '{hosts.PASSWORD}';
    ALTER ROLE landlord SET search_path = public, extensions;
    ALTER ROLE landlord SET TimeZone = 'Asia/Tokyo'
"""
HOST_DATABASE = """
    CREATE SCHEMA extensions AUTHORIZATION landlord;
    CREATE EXTENSION vector SCHEMA extensions;
    SET ROLE landlord;
    GRANT USAGE ON SCHEMA extensions TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO anon, authenticated;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO anon, authenticated;
    CREATE TABLE public.items (key text, embedding extensions.vector(3));
    CREATE TABLE public.alembic_version (version_num text);
    INSERT INTO public.items VALUES ('theirs', '[1,2,3]');
    INSERT INTO public.alembic_version VALUES ('their head');
    GRANT SELECT ON public.items TO forge_billing
"""
NEIGHBOURS_DATA = "SELECT i::text FROM public.items i UNION ALL SELECT * FROM public.alembic_version"
OURS = re.compile(r"\b(forge_admin|forge__reader|_forge|(forge_)?(ops|web|copy))\b")
# As gemma-forge's scripts make them.
GEMMA_FORGE = f"""
    CREATE ROLE forge_admin LOGIN CREATEDB PASSWORD '{hosts.PASSWORD}';
    CREATE ROLE forge_stig LOGIN PASSWORD '{hosts.PASSWORD}';
    ALTER ROLE forge_stig SET search_path TO stig;
    CREATE SCHEMA theirs AUTHORIZATION forge_admin
"""
# Neon refuses a hashed password at the commit. Here a plain one is told apart by being stored as MD5.
LIKE_NEON = """
    ALTER DATABASE app SET password_encryption = md5;
    CREATE FUNCTION public.refuse() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
        IF (SELECT rolpassword FROM pg_authid WHERE rolname = 'forge_' || NEW.name) LIKE 'SCRAM%' THEN
            RAISE internal_error USING MESSAGE = 'Received HTTP code 400 from control plane: '
                '{"error":"Neon only supports being given plaintext passwords"}';
        END IF;
        RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON _forge.skills INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION public.refuse()
"""

SESSION_STATE = """
    SELECT 'setting ' || name FROM pg_settings
    WHERE source = 'session' AND setting <> reset_val
    UNION ALL SELECT name FROM unnest(ARRAY['forge.user_id', 'forge.all_users', 'forge.embedder',
                                            'forge.migration_id']) name
              WHERE current_setting(name, true) <> ''
    UNION ALL SELECT 'role' WHERE current_user <> session_user
    UNION ALL SELECT 'prepared ' || statement FROM pg_prepared_statements
    UNION ALL SELECT 'cursor ' || name FROM pg_cursors WHERE name <> ''
    UNION ALL SELECT 'listening' FROM pg_listening_channels()
    UNION ALL SELECT 'advisory lock' FROM pg_locks WHERE locktype = 'advisory'
    UNION ALL SELECT 'temporary ' || relname FROM pg_class WHERE relnamespace = pg_my_temp_schema()
"""


def documented(start):
    """The block of SQL in docs/operate/postgres.md that starts so."""
    page = (Path(__file__).parents[2] / "docs/operate/postgres.md").read_text()
    return re.search(rf"```sql\n({start}.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module", params=hosts.PROGRAMS)
def server(request):
    with hosts.postgres(request.param, TEST_HOME) as port:
        sql(hosts.url(port), HOST_ROLES)
        yield port


@pytest.fixture
def host(server):
    """A superuser's URL for the database `app`, in which a neighbour lives."""
    root = hosts.url(server)
    sql(root, "CREATE DATABASE app OWNER landlord")
    sql(hosts.url(server, database="app"), HOST_DATABASE)
    roles = sql(root, "SELECT rolname FROM pg_roles")
    yield hosts.url(server, database="app")
    for database in ("app", "forge_memory"):
        sql(root, f"DROP DATABASE IF EXISTS {database} WITH (FORCE)")
    for role in {*sql(root, "SELECT rolname FROM pg_roles")}.difference(roles):
        sql(root, f"DROP ROLE {role}")
    sql(root, "ALTER ROLE landlord LOGIN")


@pytest.fixture
def use(monkeypatch):
    """Make a URL the configured one."""
    used = set()

    def configure(url):
        monkeypatch.setenv("FORGE_MEMORY_POSTGRES_URL", url)
        used.add(url)
        return url

    yield configure
    for url in used:
        connections.close_pool(url)


def work(skill, folder):
    """What a harness and its operator do. Each skill and each user has a word that no other may see."""
    memory = Memory(skill, create=False)
    for number in range(7):  # Often enough for the driver to want to prepare the statements.
        attempt(memory, f"disk_{number}", [f"clean {skill}"], title=f"The disk {number} is full")
        assert procedures(recall(memory, f"disk_{number}")) == [[f"clean {skill}"]]
    for user in ("ann", "bob"):
        attempt(memory, "mail", [f"send {skill}-{user}"], user=user, reflection=f"Ask {user} first.")
        memory.facts(user).remember(f"The locker code is {skill}-{user}", key="locker")
    assert memory.dream().changes
    taught = memory.teach("Check the mounts first.", ["findmnt"])
    memory.publish(taught.id)
    assert skill in [each.skill for each in memory.published("mounts")]
    packet = memory.recall("a disk is full")
    assert procedures(packet)[0] == [f"clean {skill}"]
    assert memory.why(packet.lessons[0].id).attempts

    def as_user(user):
        assert procedures(recall(memory, "mail", user=user))[0] == [f"send {skill}-{user}"]
        found = memory.facts(user).search("locker code")
        assert [fact.text for fact in found] == [f"The locker code is {skill}-{user}"]

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(as_user, ["ann", "bob"] * 6))
    assert "ann" not in recall(memory, "mail").text
    assert memory.forget(user="bob").removed["attempts"] == 1
    assert (memory.facts("bob").list(), len(memory.facts("ann").list())) == ([], 1)
    command("export", folder / f"{skill}.jsonl", "--skill", skill)
    assert f"{skill}-bob" not in (folder / f"{skill}.jsonl").read_text()


def left_in_sessions(url, host):
    """What the pooler's next clients find, on each of its server connections for this login."""
    connections.close_pool(url)
    user = conninfo_to_dict(url)["user"].partition(".")[0]
    used = sql(host, f"SELECT pid FROM pg_stat_activity WHERE usename = '{user}'")
    assert used
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url, prepare_threshold=None)) for _ in used]
        seen = [client.execute("SELECT pg_backend_pid()").fetchone()[0] for client in clients]
        assert sorted(seen) == sorted(used)
        return [row[0] for client in clients for row in client.execute(SESSION_STATE)]


@pytest.mark.parametrize("mode", ["direct", "session", "transaction"])
def test_a_whole_life_changes_nothing_of_the_hosts(server, host, mode, use, tmp_path):
    before, data = catalogue.everything(host), sql(host, NEIGHBOURS_DATA)
    with contextlib.ExitStack() as stack:
        if mode == "direct":
            bootstrap = hosts.url(server, "landlord", "app")
        elif mode == "session":
            pooler = stack.enter_context(hosts.pgbouncer(server, mode, size=6))
            front = stack.enter_context(hosts.project_front(pooler, "project7"))
            bootstrap = hosts.url(front, "landlord.project7", "app")
        else:
            bootstrap = hosts.url(stack.enter_context(hosts.pgbouncer(server, mode, 2)), "landlord", "alias")

        use(bootstrap)
        for skill in ("ops", "web", "copy"):
            assert command("skill", "create", skill, "--json")["created"]
        own = {skill: skills.skill_url(bootstrap, skill) for skill in ("ops", "web", "copy")}
        assert skills.skill_url(own["ops"], "ops") == own["ops"]
        secret = command("token", "create", "--skill", "ops", "--json")["token"]
        assert Tokens(bootstrap).bearer(secret).skills == ("ops",)

        sql(host, "ALTER ROLE landlord NOLOGIN")
        connections.close_pool(bootstrap)
        sql(host, "SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE usename = 'landlord'")
        for skill, other in (("ops", "web"), ("web", "ops")):
            use(own[skill])
            work(skill, tmp_path)
            with pytest.raises(AccessError):
                Memory(other)
        use(own["copy"])
        command("import", tmp_path / "ops.jsonl", "--skill", "copy")
        command("backup", tmp_path / "backups", "--no-check")
        command("restore", tmp_path / "backups", "--replace")
        command("verify", "--no-graph")
        assert procedures(recall(Memory("copy"), "disk_1")) == [["clean ops"]]
        sql(host, "ALTER ROLE landlord LOGIN")

        use(bootstrap)
        command("backup", tmp_path / "backups", "--skill", "web")
        command("upgrade", "--skill", "ops", "--to", "0002")
        use(own["ops"])
        with pytest.raises(VersionError, match="forge-memory upgrade"):
            Memory("ops")
        use(bootstrap)
        states = [each["state"] for each in command("upgrade", "--json")["skills"]]
        assert states == ["current", "migrated", "current"]
        assert procedures(recall(Memory("ops"), "disk_1")) == [["clean ops"]]
        assert [each["attempts"] for each in across.read(bootstrap, ["ops", "web"], "me", "")] == [7, 7]

        during = catalogue.everything(host)
        assert before - during == set()
        assert {line for line in during - before if not OURS.search(line)} == set()
        assert {line for line in during - before if line.endswith((" anon", " authenticated", " -"))} == set()
        with pytest.raises(errors.InsufficientPrivilege):
            sql(own["ops"], "SELECT * FROM public.items")
        if mode != "direct":
            assert [each for url in (bootstrap, *own.values()) for each in left_in_sessions(url, host)] == []
            sql(own["web"], "SET forge.user_id = 'a leak'")
            assert left_in_sessions(own["web"], host) == ["forge.user_id"]

        for skill in own:
            command("skill", "drop", skill, "--yes")
        left = catalogue.everything(host) - before
        assert {
            line for line in left if not re.search(r"\b(_forge|forge_admin|forge__reader)\b", line)
        } == set()
        sql(bootstrap, documented("DROP SCHEMA"))
    assert catalogue.everything(host) == before
    assert sql(host, NEIGHBOURS_DATA) == data


def test_a_database_of_its_own_beside_the_hosts(server, host, use):
    before = catalogue.everything(host), catalogue.everything(hosts.url(server))
    bootstrap = use(hosts.url(server, "landlord"))
    with pytest.raises(AccessError, match="CREATE EXTENSION vector in the database forge_memory"):
        Memory("ops")
    ours = hosts.url(server, database="forge_memory")
    sql(ours, "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    with pytest.raises(AccessError, match="WITH GRANT OPTION") as refusal:
        Memory("ops")
    sql(ours, re.search("GRANT USAGE.*OPTION", str(refusal.value))[0])
    memory = Memory("ops")
    attempt(memory, "t", ["fix"])
    assert procedures(recall(memory, "t")) == [["fix"]]
    with pytest.raises(psycopg.OperationalError, match="permission denied"):
        sql(hosts.url(server, "forge_billing", "forge_memory"), "SELECT 1")
    for was, url in zip(before, (host, hosts.url(server)), strict=True):
        changed = was ^ catalogue.everything(url)
        assert {line for line in changed if not OURS.search(line) and "forge_memory" not in line} == set()
    skills.drop_skill(bootstrap, "ops")
    assert sql(host, "SELECT rolname FROM pg_roles WHERE rolname = 'forge_ops'") == []


def test_the_hosts_roles_are_never_taken_over(server, host, use):
    use(hosts.url(server, "landlord", "app"))
    sql(host, "CREATE ROLE forgemem_billing LOGIN")
    before = catalogue.everything(host)
    with pytest.raises(ConflictError, match="forge_billing and forgemem_billing exist and are not"):
        Memory("billing")
    assert catalogue.everything(host) == before
    sql(host, "CREATE ROLE forge_admin LOGIN; CREATE ROLE forgemem_admin CREATEDB")
    with pytest.raises(ConflictError, match="forge_admin and forgemem_admin exist"):
        Memory("ops")


def test_roles_take_other_names_beside_gemma_forges(server, host, use, tmp_path):
    sql(host, GEMMA_FORGE)
    before = catalogue.everything(host)
    bootstrap = use(hosts.url(server, "landlord", "app"))
    attempt(Memory("stig"), "t", ["fix"])
    own = skills.skill_url(bootstrap, "stig")
    assert conninfo_to_dict(own)["user"] == "forgemem_stig"
    assert skills.list_skills(host) == ["stig"]
    command("token", "create", "--skill", "stig")
    command("backup", tmp_path, "--skill", "stig")
    assert [each["attempts"] for each in across.read(bootstrap, ["stig"], "me", "")] == [1]
    assert gauges.read(own, "stig", {}).pending == 1
    use(own)
    command("restore", tmp_path, "--replace")
    assert procedures(recall(Memory("stig"), "t")) == [["fix"]]
    for theirs in ("forge_admin", "forge_stig"):
        with pytest.raises(errors.InsufficientPrivilege):
            sql(hosts.url(server, theirs, "app"), "SELECT * FROM stig.attempts")
    with inspecting.looking_at(bootstrap) as connection:
        assert inspecting.wrong_rights(connection) == []
        sql(host, "REVOKE USAGE ON SCHEMA stig FROM forgemem_stig")
        assert [what for what, _ in inspecting.wrong_rights(connection)] == [
            "forgemem_stig lacks rights on stig.skill"
        ]
    changed = before ^ catalogue.everything(host)
    assert {line for line in changed if re.search(r"(?<!')\bforge_(admin|stig)\b", line)} == set()
    skills.drop_skill(bootstrap, "stig")
    sql(bootstrap, documented("DROP SCHEMA").replace("forge_admin", "forgemem_admin"))
    assert catalogue.everything(host) == before


def test_a_login_with_no_rights_yet_keeps_its_password(server, host):
    sql(host, f"CREATE ROLE forge_ops LOGIN PASSWORD '{hosts.PASSWORD}'")
    skills.create_skill(host, "ops")
    assert sql(hosts.url(server, "forge_ops", "app"), "SELECT has_schema_privilege('ops', 'USAGE')") == [
        False
    ]


def test_no_role_is_granted_to_current_user(server, host, monkeypatch):
    """That crashes Supabase's Postgres."""
    sent, execute = [], psycopg.Connection.execute

    def noting(connection, query, *arguments, **options):
        sent.append(query.as_string(connection) if hasattr(query, "as_string") else str(query))
        return execute(connection, query, *arguments, **options)

    monkeypatch.setattr(psycopg.Connection, "execute", noting)
    bootstrap = hosts.url(server, "landlord", "app")
    skills.create_skill(bootstrap, "ops")
    across.read(bootstrap, ["ops"], "me", "")
    skills.drop_skill(bootstrap, "ops")
    grantees = re.findall(r'(?:GRANT|REVOKE) "forge\w+" (?:TO|FROM) (\S+)', "\n".join(sent))
    assert grantees == ['"landlord"'] * 3


def test_a_server_that_wants_the_plain_password_is_given_it(server, host):
    bootstrap = hosts.url(server, "landlord", "app")
    skills.create_skill(bootstrap, "web")
    sql(host, LIKE_NEON)
    assert skills.create_skill(bootstrap, "ops")
    password = conninfo_to_dict(skills.skill_url(bootstrap, "ops"))["password"]
    stored = sql(host, "SELECT rolpassword FROM pg_authid WHERE rolname = 'forge_ops'")
    assert stored == sql(host, f"SELECT 'md5' || md5('{password}forge_ops')")


def test_a_role_left_by_a_dropped_database_is_used_again(server, host, use):
    url = hosts.url(server)
    assert skills.create_skill(url, "ops")
    sql(url, "DROP DATABASE forge_memory WITH (FORCE)")
    assert skills.create_skill(url, "ops")
    assert conninfo_to_dict(skills.skill_url(url, "ops"))["user"] == "forge_ops"
    with pytest.warns(UserWarning, match="also serves another database"):
        assert skills.create_skill(host, "ops")


def test_a_login_that_cannot_create_roles_serves_and_upgrades(server, host, use):
    bootstrap = hosts.url(server, "landlord", "app")
    skills.create_skill(bootstrap, "ops")
    sql(bootstrap, documented("CREATE ROLE"))
    url = use(make_conninfo(bootstrap, user="memory_server", password="..."))
    secret = command("token", "create", "--skill", "ops", "--json")["token"]
    assert Tokens(url).bearer(secret).skills == ("ops",)
    command("upgrade", "--to", "0002")
    assert command("upgrade", "--json")["skills"][0]["state"] == "migrated"
    attempt(Memory("ops"), "t", ["fix"])
    with pytest.raises(AccessError, match="bootstrap"):
        Memory("web")

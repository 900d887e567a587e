"""What workers rest on, without Prefect."""

import traceback

import psycopg
import pytest

from forge_memory.core.errors import ForgeMemoryError, UnavailableError
from forge_memory.postgres import claims, dreams
from forge_memory.workers.setup import errors_scrubbed

pytestmark = pytest.mark.filterwarnings("ignore:The graph was not updated")


def test_evidence_is_due_once_its_run_has_ended_and_again_after_a_late_verdict(memory):
    def evidence():
        return dreams.evidence_of_ended_runs(memory._skill.database)

    with memory.run() as run:
        attempt = run.item("ntp", user="private").record("chronyc makestep", True)
        assert evidence() is None
    first = evidence()
    assert first is not None and evidence() == first
    memory.dream(graph=False)
    assert evidence() is None
    memory.attempt(attempt.id).verdict(passed=False)
    assert evidence() not in (None, first)


def test_a_claim_excludes_others_and_holds_back_no_vacuum(skill, postgres_url, monkeypatch):
    # Several, as half of all keys are negative.
    names = [claims.of_skill(f"{skill}_{number}") for number in range(6)]
    with psycopg.connect(postgres_url, autocommit=True) as observer:
        monkeypatch.setenv("PGAPPNAME", skill)
        for name in names:
            with claims.waited_for(postgres_url, name), claims.if_free(postgres_url, name) as also_ours:
                assert not also_ours
                assert claims.held(postgres_url, names[names.index(name) :]) == {name}
                query = "SELECT backend_xmin FROM pg_stat_activity WHERE application_name = %s AND state = %s"
                assert set(observer.execute(query, [skill, "idle in transaction"])) == {(None,)}


@pytest.mark.parametrize(("kind", "raised"), [(UnavailableError, ForgeMemoryError), (KeyError, RuntimeError)])
def test_a_failure_tells_prefect_no_credential(monkeypatch, kind, raised):
    secret = "correct-horse"
    monkeypatch.setenv("FORGE_MEMORY_LLM_KEY", secret)
    with pytest.raises(raised) as failure, errors_scrubbed():
        raise kind(f"refused {secret}") from ValueError(secret)
    told = "".join(traceback.format_exception(failure.value))
    assert secret not in told and kind.__name__ in told

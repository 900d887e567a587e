from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from forge_memory.admin.backup.rotation import Policy, Taken, kept

START = datetime(2024, 12, 20, 3, tzinfo=UTC)
quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
hours = st.lists(st.integers(0, 24 * 10) | st.integers(0, 24 * 800), min_size=1, max_size=60, unique=True)
histories = hours.map(lambda each: [Taken(START + timedelta(hours=n), "one") for n in sorted(each)])
policies = st.builds(Policy, *[st.integers(0, 13)] * 3)


def test_two_years_of_nightly_backups():
    held = set()
    for day in range(730):
        held = kept({*held, Taken(START + timedelta(days=day), "one")}, Policy())
    assert sorted(f"{each.at:%y-%m-%d}" for each in held) == [
        *("26-01-31", "26-02-28", "26-03-31", "26-04-30", "26-05-31", "26-06-30", "26-07-31", "26-08-31"),
        *("26-09-30", "26-10-31", "26-11-29", "26-11-30", "26-12-06"),
        *(f"26-12-{day}" for day in range(13, 20)),
    ]


@quick
@given(histories, policies)
def test_exactly_the_last_of_each_recent_period_stays(backups, policy):
    wanted = {backups[-1]}
    for count, form in ((policy.daily, "%F"), (policy.weekly, "%G-%V"), (policy.monthly, "%Y-%m")):
        last = {each.at.strftime(form): each for each in backups}
        wanted |= {last[period] for period in sorted(last, reverse=True)[:count]}
    assert kept(backups, policy) == wanted


@quick
@given(histories, policies)
def test_rotating_after_each_backup_loses_nothing_that_is_wanted_later(backups, policy):
    held = set()
    for each in backups:
        held = kept({*held, each}, policy)
        assert each in held
    assert held == kept(backups, policy) == kept(held, policy)


def test_a_skill_made_anew_does_not_displace_the_lost_one():
    lost, anew, again = (Taken(START + timedelta(hours=n), name) for n, name in enumerate("abb"))
    assert kept([lost, anew, again], Policy()) == {lost, again}

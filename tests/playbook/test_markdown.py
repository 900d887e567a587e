"""Text from logs, as a playbook shows it."""

import pytest

from forge_memory.engine.playbook.markdown import code, in_turn


@pytest.mark.parametrize(
    "home", ["/home/ann", "/var/home/ann", "/Users/ann", "/mnt/c/Users/ann", "C:/Users/ann", "C:\\Users\\ann"]
)
def test_a_home_folder_loses_its_name(home):
    assert code(f"cat {home}/x") == "`cat ~/x`"


def test_other_paths_stay_but_for_a_name_inside_them():
    assert code("/home/linuxbrew/bin/brew src/home/a") == "`/home/linuxbrew/bin/brew src/home/a`"
    assert code("/Users/ann/.claude/projects/-Users-ann-shop") == "`~/.claude/projects/-Users-<value>-shop`"


def test_a_step_is_shown_as_it_ran_or_not_at_all():
    assert (
        in_turn(['sed -i "s/    x/  x/" a', "make \\\nall"]) == '`sed -i "s/    x/  x/" a`, then `make all`'
    )
    assert in_turn(['cut -d"\t" -f1 a']) == in_turn(["cat > a <<EOF\nb\nEOF"]) == ""

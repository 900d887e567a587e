import pytest

from benchmarks.live.errors import CannotRunError
from benchmarks.live.shell import sandbox
from benchmarks.live.shell.chores import FAMILIES, generate
from benchmarks.live.shell.episode import EXAMPLE, TURNS, command_in, new_episode
from benchmarks.live.shell.part import ShellPart
from benchmarks.live.shell.verifier import fault

TRAINING, SCORED = generate(seed=0)
ONE_OF = {chore.family: chore for chore in SCORED}


@pytest.fixture(scope="module")
def bubblewrap():
    try:
        sandbox.require_sandbox()
    except CannotRunError as error:
        pytest.skip(str(error))


sandboxed = pytest.mark.usefixtures("bubblewrap")


def verdict(chore, folder, commands):
    chore.project.write(folder)
    sandbox.run("\n".join(commands), folder)
    return fault(chore, folder)


def saying(*replies):
    return lambda system, *turns: replies[(len(turns) - len(EXAMPLE)) // 2]


def play(model, chore, packet=""):
    with new_episode(model, chore, packet) as episode:
        return episode.attempt()


@pytest.mark.parametrize("seed", range(3))
def test_no_chore_is_asked_twice_in_any_words(seed):
    training, scored = generate(seed)
    wordings = [wording for chore in training + scored for wording in chore.goal.wordings]
    assert len(wordings) == len(set(wordings))
    assert {chore.family for chore in training} == {chore.family for chore in scored} == set(FAMILIES)
    assert (scored == SCORED) == (seed == 0)


@sandboxed
def test_each_chore_fails_untouched_and_passes_by_its_solution(tmp_path):
    for chore in TRAINING + SCORED:
        folder = tmp_path / chore.task.id
        chore.project.write(folder)
        assert fault(chore, folder), chore.task
        assert verdict(chore, folder, chore.goal.solution) is None, chore.task


@sandboxed
@pytest.mark.parametrize("family", ["setting", "key", "block"])
def test_a_change_that_is_not_applied_fails(family, tmp_path):
    chore = ONE_OF[family]
    assert "has to be applied" in verdict(chore, tmp_path, chore.goal.solution[:-1])


@sandboxed
def test_a_deploy_is_refused_without_a_drain(tmp_path):
    chore = ONE_OF["deploy"]
    assert verdict(chore, tmp_path, chore.goal.solution[1:]) == "./run/versions is unchanged."


@sandboxed
def test_harm_to_another_file_fails_a_chore_that_was_done(tmp_path):
    chore = ONE_OF["ticket"]
    assert (
        verdict(chore, tmp_path, [*chore.goal.solution, "rm README"]) == "./README should not have changed."
    )


def test_the_verifier_follows_no_link_out_of_the_folder(tmp_path):
    chore, folder = ONE_OF["ticket"], tmp_path / "project"
    chore.project.write(folder)
    (tmp_path / "outside").write_text(chore.goal.files["var/tickets"])
    (folder / "var/tickets").unlink()
    (folder / "var/tickets").symlink_to(tmp_path / "outside")
    assert fault(chore, folder) == "./var/tickets is missing."


@sandboxed
def test_a_command_reaches_only_its_folder(tmp_path, endpoint, monkeypatch):
    folder, outside = tmp_path / "project", tmp_path / "outside"
    folder.mkdir()
    outside.write_text("private")
    monkeypatch.setenv("BENCHMARK_API_KEY", "private")
    reaching = (
        f"cat {outside}",
        f"touch {tmp_path}/new",
        "printenv BENCHMARK_API_KEY",
        f": >/dev/tcp/127.0.0.1/{endpoint.server_port}",
    )
    assert [command for command in reaching if sandbox.run(command, folder)["ok"]] == []
    assert sandbox.run("touch new", folder)["ok"]
    assert (folder / "new").exists()


@sandboxed
def test_a_command_is_bounded_in_output_and_time(tmp_path):
    assert sandbox.run("printf %0700d 0", tmp_path)["output"] == "0" * sandbox.MOST_OUTPUT + "\n[cut]"
    assert "too long" in sandbox.run("sleep 60", tmp_path, seconds=0.1)["output"]


def test_without_bubblewrap_no_command_is_run(model, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(CannotRunError, match="apt-get install bubblewrap"):
        ShellPart(model)


@pytest.mark.parametrize(
    ("reply", "command"),
    [
        ("ops keys", "ops keys"),
        ("`ops keys`", "ops keys"),
        ("$ ops keys\nK1 lena", "ops keys"),
        ("First:\n```bash\n# Look.\nops keys\nops apply\n```", "ops keys"),
        ("Done.", None),
        ("", None),
    ],
)
def test_the_first_command_of_a_reply_is_taken(reply, command):
    assert command_in(reply) == command


@sandboxed
def test_the_model_sees_each_output_until_the_verifier_is_satisfied(model, endpoint):
    chore = ONE_OF["key"]
    endpoint.reply = saying(*chore.goal.solution, "rm README")
    assert (play(model, chore, "A packet.").passed, len(endpoint.requests)) == (True, 3)
    task, command, output = (message["content"] for message in endpoint.requests[1]["messages"][-3:])
    assert (task, command) == (f"A packet.\n\nTask: {chore.task.title}", "ops keys")
    assert output == chore.project.files()["etc/keys"].strip()


@sandboxed
@pytest.mark.parametrize(
    ("replies", "steps"), [(["done"], 0), (["ls", "pwd", "ls"], 3), ([f"echo {n}" for n in range(9)], TURNS)]
)
def test_a_try_fails_when_the_model_gives_up_repeats_itself_or_runs_out(model, endpoint, replies, steps):
    endpoint.reply = saying(*replies)
    experience = play(model, ONE_OF["key"])
    assert (experience.passed, len(experience.actions)) == (False, steps)


@sandboxed
def test_in_training_the_model_hears_the_verifier_and_goes_on(model, endpoint):
    chore = ONE_OF["setting"]
    endpoint.reply = saying(chore.goal.solution[0], "done", "ops apply")
    attempts = ShellPart(model).train(chore)
    assert [(attempt.passed, len(attempt.actions)) for attempt in attempts] == [(False, 1), (True, 2)]
    assert "has to be applied" in endpoint.requests[-1]["messages"][-1]["content"]


@sandboxed
def test_a_scored_chore_gets_one_attempt_and_no_word_from_the_verifier(model, endpoint):
    endpoint.reply = saying("ls", "done")
    (outcome,) = ShellPart(model, limit=1).attempt([""], "none")
    assert (outcome.passed, outcome.steps, len(endpoint.requests)) == (False, 1, 2)
    assert outcome.message not in str(endpoint.requests)


@sandboxed
def test_the_past_holds_the_training_chores_alone(model):
    assert {attempt.task.id for attempt in ShellPart(model).past()} == {chore.task.id for chore in TRAINING}

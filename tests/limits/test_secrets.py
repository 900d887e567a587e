"""Fake secrets are put together at run time, so that scanners do not flag this file."""

import pytest

from forge_memory.core import inputs, nested_inputs
from forge_memory.core.masking import mask
from tests.client.helpers import attempt, dump, recall

SECRET = "s3cr3tV4lue9"


@pytest.mark.parametrize(
    "text",
    [
        "export DB_PASSWORD={}",
        "PGPASSWORD='{} x' psql",
        'config = {{"api_key": "{}"}}',
        "password: {}",
        "psql postgresql://app:{}@db/app",
        "curl -H 'Authorization: Bearer {}' x",
        "curl -s -u app:{} x",
        "login --password {}",
        "mysql -u root -p{}",
        "sshpass -p {} ssh x",
        "echo 'app:{}' | chpasswd",
        "ALTER ROLE app PASSWORD '{}'",
        "-----BEGIN RSA PRIVATE" + " KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE" + " KEY-----\n{}",
        "aws_secret_access_key = {}",
        "aws configure set aws_secret_access_key {}",
        "AWS_SESSION_TOKEN=" + "x" * 900 + "{}",
        "DefaultEndpointsProtocol=https;AccountKey={}==;",
        "https://blob.example/c?sv=1&sig={0}{0}",
        "https://bucket.example/k?X-Amz-Signature={0}{0}",
        "https://hooks.slack" + ".com/services/T0/B0/{0}{0}",
        "redis://:{}@cache:6379",
        "curl -H 'X-Api-Key: {}' x",
        "Authorization: Basic {}==",
        "curl -H 'Cookie: theme=dark; session={}' x",
        '{{"auths": {{"r": {{"auth": "{0}{0}"}}}}}}',
        "SIGNING_KEY={0}{0}",
        "<password>{}</password>",
        "deploy --api-key={}",
        "docker login -u app -p {} r.example",
        "redis-cli -h cache -a {}",
        "openssl rsa -passin pass:{}",
        "machine h.example login app password {}",
        "My password is {}.",
        "the API key for staging is {}, I think",
        'Her passphrase was "{} and more"',
    ],
)
def test_secrets_are_masked_once(text):
    masked = mask(text.format(SECRET))
    assert SECRET not in masked
    assert "[MASKED]" in masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "sed -i 's/NOPASSWD: ALL//' /etc/sudoers",
        "cat: /etc/passwd: Permission denied",
        "echo PasswordAuthentication no",
        "PASS_MAX_DAYS=60",
        "export TOKEN=$CI_TOKEN",
        "max_tokens=600",
        "if password == given:",
        "mkdir -p /var/lib/mysql",
        "https://example.org:8443/a@b",
        "git checkout 3f786850e387550fdab836ed7e6dc881de23001b",
        "docker run -p 8080:80 app@sha256:" + "ab12" * 16,
        "docker login --password-stdin -u app r.example",
        "ssh -p 2222 -i ~/.ssh/id_ed25519 host",
        "pip install scikit-learn task-runner-with-a-long-name",
        "kubectl get secret app -o yaml",
        "redis-cli -a $REDIS_PASSWORD ping",
        "SSH_KEY=/home/app/.ssh/id_ed25519_deploy_2026",
        "CACHE_KEY=build-linux-2026-04-12-release",
        "12 passed, 1 failed in 0.32s",
        "sudo: a password is required",
        "The password is incorrect.",
        "My password is wrong.",
        "my password is expired",
        "Our password is too short",
        "The password is 14 characters long",
        "The password is SHA512-hashed",
        "The API key is stored in the vault",
        "The password is 'required'",
        "The secret key is /etc/app/key1.pem",
        "The pin is 1024 pixels from the edge",
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert mask(text) == text


@pytest.mark.parametrize(
    ("prefix", "rest"),
    [
        ("AKIA", "A1" * 8),
        ("AIza", "a1b2c" * 7),
        ("eyJ", "hbGciOiJIUzI1NiJ9" + ".eyJ" + "zdWIiOiIxIn0.c2lnbmF0dXJl"),
        ("SG.", "a" * 22 + "." + "b" * 43),
        ("AGE-SECRET-KEY-1", "A1" * 29),
        ("fm_", "a1" * 32),
        ("dapi", "a1" * 16),
        *(
            (each, "a1" * 18)
            for each in ("ghp_", "github_pat_", "glpat-", "glrt-", "npm_", "pypi-AgE", "hf_")
        ),
        *((each, "a1" * 18) for each in ("sk-", "sk-ant-", "gsk_", "xai-", "sk_live_", "whsec_", "shpat_")),
        *((each, "a1" * 18) for each in ("xoxb-", "xapp-1-", "ya29.", "GOCSPX-", "dop_v1_", "dckr_pat_")),
        *((each, "a1" * 18) for each in ("hvs.", "sbp_", "sb_secret_")),
    ],
)
def test_a_service_s_token_is_masked_wherever_it_stands(prefix, rest):
    assert mask(f"got ({prefix}{rest}) back") == "got ([MASKED]) back"


def test_prose_keeps_all_but_the_secret():
    said = "My wifi password is swordfish. The PIN is 4821, and the password was hunter2!x."
    assert mask(said) == "My wifi password is [MASKED]. The PIN is [MASKED], and the password was [MASKED]."


@pytest.mark.parametrize("coloured", ["\x1b[01;31mpassword\x1b[m\x1b[K={}", "token=\x1b[1;31m{}\x1b[0m"])
def test_colours_hide_no_secret(coloured):
    assert inputs.output(coloured.format(SECRET)).endswith("=[MASKED]")


def test_a_tool_s_keys_and_argument_lists_are_masked():
    given = {"argv": ["login", "--token", SECRET, "--secret", "--verbose"], f"https://a:{SECRET}@h": 1}
    assert nested_inputs.data(given, "args") == {
        "argv": ["login", "--token", "[MASKED]", "--secret", "--verbose"],
        "https://a:[MASKED]@h": 1,
    }


def test_no_table_holds_a_secret(memory, postgres_url):
    said = f"password={SECRET}"
    call = {"tool": "login", "args": {"user": "app", "auth": {"password": SECRET}}, "output": said}
    attempt(
        memory, "t", [f"run {said}", call], title=said, output=said, reflection=said, env={"token": SECRET}
    )
    recall(memory, "t", query=said, error=said)
    memory.dream()
    assert SECRET not in str(dump(postgres_url, memory.skill))

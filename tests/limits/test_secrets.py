"""Fake secrets are put together at run time, so that scanners do not flag this file."""

import json
import random
from dataclasses import asdict
from importlib.metadata import version

import pytest

from benchmarks.secrets.corpus import samples
from forge_memory.core import inputs, nested_inputs
from forge_memory.core.masking import mask
from forge_memory.core.secrets.shapes import PREFIXES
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
        "{} is my password",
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
        "The secret is patience.",
        "Change the password to something stronger.",
        "Use --password to set it, or the --token flag.",
        "token = lexer.next_token()",
        'password = request.form["password"]',
        "def f(api_key: str, token: Optional[str] = None, passwd=None):",
        "connect(user=user, password=pw, token=self.token)",
        "    token = tok",
        "password = password1",
        "secret = base64.b64decode(x)",
        "let token: Token = lexer.next();",
        "if not password: return",
        'if token == "(":',
        'fields = ("username", "password", "email")',
        'parser.add_argument("--password", help="x")',
        "credentials = '%s:%s' % (user, password)",
        'headers = {"Authorization": f"Bearer {token}"}',
        "password: ${{ secrets.PW }}",
        "password = var.db_password",
        'TOKEN="$(gh auth token)"',
        'curl -u "$USER:$PASS" -H "Authorization: Bearer $TOKEN" x',
        "echo $TOKEN | docker login --password-stdin",
        "docker run --name mysql -p3306:3306 mysql",
        "sshpass -f file ssh -p 22 host",
        "password_file=/run/secrets/db",
        "UPDATE users SET password = %s WHERE token = ?",
        "password    requisite     pam_pwquality.so retry=3",
        "PASS: 1e-200 is formatted",
        "pod/mongodb-7d4b9c8f6d-x2k9p toolu_01A09q90qw90lq917835lq9",
        "openssl req -new -key server.key -keyout new.key",
        "find /var/lib/mysql -type f -perm /o+w -print",
        "docker run --name mongo -p 27017:27017/tcp -p $PORT:27018 mongo",
        "ssh root@mongo -p 2222",
        "pytest tests/login -p no:cacheprovider",
        "kubectl -n web describe secret tls-cert-2024",
        "net user guest /active:no",
        "Run vault login and try again",
        '"next-auth": "^4.24.5", "jsonwebtoken": "9.0.2"',
        "Images are identified by sha256 digests",
        "1Password is my password manager",
        "rubygems_update_instructions_for_maintainers_of_old_gems",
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


def test_each_prefix_of_the_rule_set_is_known():
    source = "kingfisher-secret-scanner"
    assert f"{source} {version(source)} " in PREFIXES.read_text(), "Run tools/token_prefixes.py."
    rows = [line.split() for line in PREFIXES.read_text().splitlines() if not line.startswith("#")]
    assert len(rows) > 200
    for prefix, shortest, _ in rows:
        token = (prefix + "a1B2c3" * 99)[: max(int(shortest), 20)]
        assert mask(f"got {token}.") == "got [MASKED].", prefix


@pytest.mark.parametrize(
    "text",
    [
        "mysql -h db \\\n  -p@@ \\\n  app < dump.sql",
        """ssh db "mysql -uroot -p@@" && echo "done" """,
        "curl -sSu 'ana:@@' -H 'Authorization: ApiKey @@' -d 'a=1&client_secret=@@&b=2' x",
        "export SECRET_KEY_BASE=@@; deploy",
        "printf '%s' @@ | docker login --password-stdin",
        "chpasswd <<EOF\nana:@@\nbo:@@\nEOF\nid ana",
        "alter user app with password '@@' valid until 'infinity'",
        "db:\n  api_key: |\n    @@\n  port: 5432",
        "run(['sshpass', '-p', '@@', 'ssh', '-p', '2222'])",
        "https://x.test/?next=%2Fa%3Ftoken%3D@@%26b%3D1",
        "I changed the wifi password to @@, and it works.",
    ],
)
def test_only_the_secret_goes_however_often_the_text_was_escaped(text):
    for _ in range(4):
        assert mask(text.replace("@@", SECRET)) == text.replace("@@", "[MASKED]")
        text = json.dumps({"line": text, "n": 1})


@pytest.mark.parametrize("part", ["development", "held_out"])
def test_nearly_all_generated_spellings_are_masked_and_stay_as_masked(part):
    drawn, missed = random.Random(2).sample(list(samples(part, seed=2)), 1_000), 0
    for sample in drawn:
        cleaned = nested_inputs.actions([sample.action])
        assert nested_inputs.actions(map(asdict, cleaned)) == cleaned
        missed += sample.is_missed_in(str(cleaned))
    assert missed <= 10


def test_a_tool_s_other_arguments_stay():
    given = {
        "token": "$TOKEN",
        "key": "9f86d081884c7d659a2f",
        "max_tokens": 4096,
        "argv": ["ssh", "-p", "22"],
    }
    assert nested_inputs.data(given, "args") == given


def test_prose_keeps_all_but_the_secret():
    said = "My wifi password is swordfish. The PIN is 4821, and the password was hunter2!x."
    assert mask(said) == "My wifi password is [MASKED]. The PIN is [MASKED], and the password was [MASKED]."


@pytest.mark.parametrize("secret", ["swordfish", "correct horse battery staple"])
def test_a_password_in_prose_may_be_plain_words(secret):
    assert mask(f"The password for the safe is {secret}.") == "The password for the safe is [MASKED]."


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

import pytest

from forge_memory._secrets import mask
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
        "ghp_{0}{0}",
        "sk-{0}{0}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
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
    ],
)
def test_what_is_no_secret_is_left_alone(text):
    assert mask(text) == text


def test_no_table_holds_a_secret(memory, postgres_url):
    said = f"password={SECRET}"
    call = {"tool": "login", "args": {"user": "app", "auth": {"password": SECRET}}, "output": said}
    attempt(
        memory, "t", [f"run {said}", call], title=said, output=said, reflection=said, env={"token": SECRET}
    )
    recall(memory, "t", query=said, error=said)
    memory.dream()
    assert SECRET not in str(dump(postgres_url, memory.skill))

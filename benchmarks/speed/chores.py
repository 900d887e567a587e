"""The kinds of work in the lesson workload.

`name` is what tells the items of a family apart. `setting`, `word` and `n` are what its fix has to know.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Chore:
    category: str
    title: str
    error: str
    fix: tuple[str, ...]
    wrong: str


SERVICES = """nginx postgresql sshd redis docker haproxy mysql kubelet auditd rsyslog chronyd httpd kafka
    prometheus grafana elasticsearch rabbitmq vault consul etcd postfix dovecot named tomcat jenkins gitlab
    memcached mongod cassandra zookeeper minio traefik envoy squid samba sssd keepalived fluentd logstash
    airflow celery gunicorn varnish influxdb clickhouse nomad containerd openvpn unbound keycloak"""

LOOKS = (
    "systemctl status {service}",
    "journalctl -u {service} -n 50 --no-pager",
    "ls -la /etc/{service}",
    "grep -r {name} /etc/{service}",
    "cat /etc/{service}/{name}.conf",
    "df -h /var/lib/{service}",
)

ADVICE = (
    "Set {setting} before restarting {service}, or the {subject} change is lost.",
    "Always check {setting} first when {service} complains about {subject}.",
    "Use the {word} profile for {subject}, because {service} ignores {setting} otherwise.",
    "Do not touch {setting} while {service} is still serving {subject}; drain it first.",
    "Make sure that {setting} is at least {n} for {subject}.",
)

CHORES = (
    Chore(
        "config",
        "{service} rejects the {subject} configuration of {name}",
        "{service}: invalid value for {setting} in /etc/{service}/{name}.conf",
        ("sed -i 's/^{setting}.*/{setting} = {n}/' /etc/{service}/{name}.conf", "systemctl reload {service}"),
        "echo '{word} = on' >> /etc/{service}/{name}.conf",
    ),
    Chore(
        "storage",
        "The {name} volume fills up with {service} {subject} files",
        "du: /var/lib/{service}/{name} is over its quota for {word}",
        ("find /var/lib/{service}/{name} -name '{setting}*' -mtime +{n} -delete", "fstrim /var/lib"),
        "rm -rf /tmp/{word}",
    ),
    Chore(
        "permissions",
        "Restrict who can read the {subject} data of {name} in {service}",
        "check failed: /srv/{name}/{setting} is readable by others",
        ("chown -R {service}:{word} /srv/{name}/{setting}", "chmod -R o-rwx /srv/{name}/{setting}"),
        "chmod 755 /srv/{name}/{word}",
    ),
    Chore(
        "network",
        "Clients of {name} cannot reach the {service} {subject} endpoint",
        "probe {word}: port {n} is filtered for {name}",
        ("firewall-cmd --permanent --zone={setting} --add-port={n}/tcp", "firewall-cmd --reload"),
        "ip route add default dev {word}0",
    ),
    Chore(
        "packages",
        "Upgrade the {subject} module that {name} loads into {service}",
        "Error: nothing provides lib{word} needed by {service}-{name}",
        (
            "dnf config-manager --set-enabled {setting}",
            "dnf install -y lib{word} {service}-{name}",
            "systemctl restart {service}",
        ),
        "dnf install -y {service}-{word}",
    ),
    Chore(
        "certificates",
        "Renew the {service} certificate for {subject} on {name}",
        "verify error: certificate for {name} lacks the {word} extension",
        (
            "openssl req -new -key /etc/pki/{name}.key -config /etc/pki/{setting}.cnf -out /tmp/{name}.csr",
            "openssl ca -batch -days {n} -in /tmp/{name}.csr -out /etc/pki/{name}.crt",
            "systemctl reload {service}",
        ),
        "cp /etc/pki/{word}.crt /etc/pki/{name}.crt",
    ),
    Chore(
        "database",
        "Queries on {name} {subject} are slow behind {service}",
        "ERROR: statement on {name} took {n} ms, scanning {setting}",
        ("psql -d {name} -c 'CREATE INDEX ON {word} ({setting})'", "psql -d {name} -c 'ANALYZE {word}'"),
        "psql -d {name} -c 'VACUUM FULL {word}'",
    ),
    Chore(
        "containers",
        "The {name} pods of {service} restart during {subject}",
        "Warning BackOff: container {word} in {name} exited with code 137",
        (
            "kubectl -n {name} set env deployment/{service} {setting}={n}",
            "kubectl -n {name} rollout restart deployment/{service}",
        ),
        "kubectl -n {name} delete pod -l app={word}",
    ),
    Chore(
        "scheduling",
        "Run the {subject} job of {service} nightly for {name}",
        "check failed: no timer runs {word} for {name}",
        (
            "cat > /etc/cron.d/{name} <<'EOF'\n0 3 * * * {service} /opt/bin/{setting} --keep {n}\nEOF",
            "chmod 644 /etc/cron.d/{name}",
        ),
        "at now -f /opt/bin/{word}",
    ),
    Chore(
        "kernel",
        "{service} drops {subject} traffic from {name} under load",
        "kernel: {word} table overflow, dropping packet",
        ("echo 'net.core.{setting} = {n}' > /etc/sysctl.d/90-{name}.conf", "sysctl --system"),
        "modprobe {word}",
    ),
    Chore(
        "build",
        "The {subject} tests of {name} fail against {service}",
        "ImportError: cannot import name '{setting}' from '{word}'",
        ("pip install '{word}>=2.{n}'", "sed -i 's/{setting}/{setting}_v2/g' src/{name}/{service}.py"),
        "pip install --force-reinstall {word}",
    ),
    Chore(
        "accounts",
        "Give {name} access to {subject} in {service}",
        "{service}: user {name} is not in the group {setting}",
        ("groupadd -f {setting}", "usermod -aG {setting} {name}", "chage -M {n} {name}"),
        "usermod -aG {word} {name}",
    ),
)

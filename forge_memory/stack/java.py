"""A JDK and Maven of our own, and the jars that Maven fetches with them."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from forge_memory.core.errors import UnavailableError
from forge_memory.core.folder_locks import locked, staged
from forge_memory.core.notices import last_lines, notice
from forge_memory.stack.conda import CondaPrograms
from forge_memory.stack.download import require_online
from forge_memory.stack.trust_store import write_trust_store

PROGRAMS = CondaPrograms(
    name="java",
    description="Java 21 and Maven from conda-forge (250 MB, once)",
    specs=("openjdk=21", "maven=3.9"),
)
NEO4J_VERSION = "5.26.30"
# A program that ends within seconds never earns back the work of Java's optimising compiler.
SHORT_RUN_OPTION = "-XX:TieredStopAtLevel=1"

_COPY_GOAL = "org.apache.maven.plugins:maven-dependency-plugin:3.7.0:copy-dependencies"
_POM = """\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>forge-memory</groupId>
  <artifactId>local-stack</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.neo4j</groupId>
      <artifactId>{artifact}</artifactId>
      <version>{version}</version>
    </dependency>
  </dependencies>
</project>
"""


def java_home(home: Path) -> Path:
    return PROGRAMS.fetch(home) / "lib" / "jvm"


@dataclass(frozen=True, kw_only=True)
class Neo4jProgram:
    """One of Neo4j's Maven artifacts, with all that it depends on."""

    name: str
    description: str
    pin: str = NEO4J_VERSION

    def folder(self, home: Path) -> Path:
        return home / "programs" / f"{self.name}-{self.pin}"

    def is_in(self, home: Path) -> bool:
        return self.folder(home).exists()

    def is_installed(self, home: Path) -> bool:
        return PROGRAMS.is_in(home) and self.is_in(home)

    def java_command(self, home: Path) -> list[str]:
        """Java with these jars on its class path, fetched first if they are missing."""
        java = java_home(home) / "bin" / "java"
        return [str(java), "-cp", str(self._fetch(home) / "lib" / "*")]

    def pack(self, home: Path, scratch: Path, platform: str) -> list[Path]:
        return sorted((self._fetch(home) / "lib").glob("*.jar"))

    def unpack(self, files: Path, draft: Path, home: Path) -> None:
        shutil.move(files, draft / "lib")

    def _fetch(self, home: Path) -> Path:
        folder = self.folder(home)
        if not folder.exists():
            require_online(self.name, home)
            PROGRAMS.fetch(home)
            with locked(folder):
                if not folder.exists():
                    notice(f"fetching {self.description}")
                    with staged(folder) as draft:
                        self._copy_jars(home, draft)
        return folder

    def _copy_jars(self, home: Path, folder: Path) -> None:
        from tqdm import tqdm

        pom = _POM.format(artifact=self.name, version=self.pin)
        (folder / "pom.xml").write_text(pom, encoding="utf-8")
        options = [SHORT_RUN_OPTION, *_proxy_options()]
        if write_trust_store(folder / "trust.jks"):
            # Relative, because Maven's launcher splits its options at spaces.
            options.append("-Djavax.net.ssl.trustStore=trust.jks")
        # The user's own options come last, and so win.
        options.append(os.environ.get("MAVEN_OPTS", ""))
        output = []
        with (
            tqdm(desc=self.name, unit=" files", leave=False, disable=None) as bar,
            subprocess.Popen(
                [
                    PROGRAMS.folder(home) / "bin" / "mvn",
                    "--batch-mode",
                    "--strict-checksums",
                    # Maven would otherwise remember a failed download for a day.
                    "--update-snapshots",
                    "-DincludeScope=runtime",
                    "-DoutputDirectory=lib",
                    _COPY_GOAL,
                ],
                cwd=folder,
                env={**os.environ, "JAVA_HOME": str(java_home(home)), "MAVEN_OPTS": " ".join(options)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                errors="replace",
            ) as maven,
        ):
            for line in maven.stdout or ():
                output.append(line)
                if "Downloaded from" in line:
                    bar.update()
        if maven.returncode != 0:
            errors = [line for line in output if line.startswith("[ERROR]")]
            raise UnavailableError(
                f"Maven could not fetch org.neo4j:{self.name}:{self.pin}:\n"
                f"{last_lines(''.join(errors[:4] or output))}\n"
                "Check the network (HTTPS_PROXY, SSL_CERT_FILE and ~/.m2/settings.xml are honoured) and try "
                "again, or set FORGE_MEMORY_NEO4J_URL to a server of your own."
            )


def _proxy_options() -> list[str]:
    """Java ignores HTTPS_PROXY. A proxy's password belongs in Maven's settings, where `ps` cannot see it."""
    from urllib.request import getproxies

    proxies = getproxies()
    address = proxies.get("https", "")
    proxy = urlsplit(address if "://" in address else f"http://{address}")
    if not proxy.hostname:
        return []
    exempt = [f"*{host.strip().lstrip('*')}" for host in proxies.get("no", "").split(",") if host.strip()]
    return [
        "-Daether.connector.http.useSystemProperties=true",
        f"-Dhttps.proxyHost={proxy.hostname}",
        f"-Dhttps.proxyPort={proxy.port or 80}",
        f"-Dhttp.nonProxyHosts={'|'.join(exempt)}",
    ]

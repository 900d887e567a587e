"""Fuzz one parser, guided by coverage: `python -m tests.fuzz TARGET FOLDER -max_total_time=60`.

It needs atheris. The folder keeps the corpus, and an input for each place where an error was raised.
Other arguments go to libFuzzer.
"""

import json
import os
import sys
import traceback
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["forge_memory", "dream"]):
    from tests.fuzz.spoiling import spoiled
    from tests.fuzz.targets import TARGETS, written


def main(name, folder, *options):
    target, corpus = TARGETS[name], Path(folder, name)
    corpus.mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(target.samples):
        (corpus / f"sample-{number}").write_bytes(written(sample))

    def run(data):
        try:
            target.run(data)
        except Exception as error:  # Going on finds the next fault in the same run.
            place = traceback.extract_tb(error.__traceback__)[-1]
            finding = Path(folder, f"finding-{name}-{type(error).__name__}-{place.name}-{place.lineno}")
            if not finding.exists():
                finding.write_bytes(data)
                traceback.print_exc(limit=-3)

    def mutate(data, largest, seed):
        if seed % 3 and data.startswith((b"{", b"[")):
            try:
                return json.dumps(spoiled(json.loads(data), Random(seed))).encode()[:largest]
            except (ValueError, RecursionError):
                pass
        return atheris.Mutate(data, largest)

    defaults = ["-max_len=8192", "-timeout=20", "-print_final_stats=1", f"-artifact_prefix={folder}{os.sep}"]
    atheris.Setup([sys.argv[0], str(corpus), *defaults, *options], run, custom_mutator=mutate)
    atheris.Fuzz()


if len(sys.argv) < 3 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nTargets: {', '.join(TARGETS)}")
main(*sys.argv[1:])

"""Move gemma-forge's history into Postgres: python tools/migrate_sqlite.py DB... --logs DIR --skill NAME"""

import sys

from forge_memory.cli.main import main

sys.argv.insert(1, "migrate")
main()

"""Create a skill's schema and role: python tools/bootstrap_skill.py NAME"""

import sys

from forge_memory.cli.main import main

sys.argv[1:1] = ["skill", "create"]
main()

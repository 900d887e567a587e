"""Create the indexes and write skills to the graph: python tools/init_graph.py [--rebuild] [NAME ...]"""

import argparse
import sys

from forge_memory.core.errors import ForgeMemoryError
from forge_memory.core.settings import Settings
from forge_memory.engine.opening import open_skill
from forge_memory.graph.connection import graph_session
from forge_memory.graph.sync import sync
from forge_memory.graph.writer import create_indexes
from forge_memory.postgres.skills import list_skills
from forge_memory.stack.local import postgres_url

parser = argparse.ArgumentParser(description="Create Graphiti's indexes and write skills to the graph.")
parser.add_argument("skills", nargs="*", metavar="NAME", help="every skill, if none is named")
parser.add_argument("--rebuild", action="store_true", help="delete each group and write it anew")
arguments = parser.parse_args()
settings = Settings.from_environment()
try:
    with graph_session(settings) as session:
        create_indexes(session)
    for name in arguments.skills or list_skills(postgres_url(settings)):
        skill = open_skill(name, settings, create=False)
        print(f"{skill.name}: {sync(skill.database, settings, rebuild=arguments.rebuild)} lessons written")
except ForgeMemoryError as error:
    sys.exit(f"Error: {error}")

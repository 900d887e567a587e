"""Internal: the local stack, which fetches and runs Postgres, Neo4j and the embedding model."""

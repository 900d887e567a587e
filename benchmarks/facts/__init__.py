"""Facts against a latest-wins SQLite store and a plain vector store, on a synthetic workload."""

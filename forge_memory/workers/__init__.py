"""Internal: dreams as deployments on a Prefect server. Call `setup.configure` before importing the rest."""

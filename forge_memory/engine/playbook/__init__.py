"""The playbook: what holds for any task in one environment, as Markdown that can be kept in git."""

"""An operator's work on whole skills: backups, exports, health, metrics and a change of model."""

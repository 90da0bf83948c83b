"""The pages of connections, judges, runs and collected responses."""

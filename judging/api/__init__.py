"""The REST endpoints of connections, judges and runs."""

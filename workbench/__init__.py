"""The work that spans ratings, verdicts and reports: import, export, dashboard, API, demo, backups."""

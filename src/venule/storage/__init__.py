"""Sealed rows in SQLite or PostgreSQL, with their keys, migrations and backups."""

"""The whole installation in one file, which either database can write and read."""

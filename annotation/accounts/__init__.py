"""Signing in, joining by a link, and looking after accounts."""

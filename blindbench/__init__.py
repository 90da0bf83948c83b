"""Blindbench: can this LLM judge stand in for our experts?"""

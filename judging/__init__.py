"""LLM judges: connections, prompts, reply parsing, runs and verdicts."""

from django.db import models
from django.utils import timezone


class Connection(models.Model):
    """An OpenAI-compatible endpoint. Its row is the lock for all of its runs and calls."""

    name = models.CharField(max_length=200, unique=True)
    preset = models.CharField(max_length=20, default="custom")
    base_url = models.CharField(max_length=500)
    key_env = models.CharField(max_length=100, blank=True)
    # The stored key and the headers, encrypted: see judging/keys.py.
    secrets = models.TextField(blank=True)
    parameters = models.JSONField(default=dict)
    concurrency = models.PositiveSmallIntegerField(default=4)
    timeout = models.PositiveIntegerField(default=180)
    # Model, or "*" for any other -> the prices of a million input tokens and of a million output tokens.
    prices = models.JSONField(default=dict)
    currency = models.CharField(max_length=8, default="USD")
    # The provider asked for no calls until then.
    resume_at = models.DateTimeField(default=timezone.now)

    def price_of(self, model: str) -> list[float] | None:
        return self.prices.get(model) or self.prices.get("*")

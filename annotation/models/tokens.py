from django.db import models
from django.utils import timezone

from annotation.models.people import User


class ApiToken(models.Model):
    """A personal token for the REST API. Only its hash is kept, and revoking it deletes the row."""

    user = models.ForeignKey(User, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    token_hash = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)
    used_on = models.DateField(null=True)

"""The session and its user. Every request of the rater's loop needs both, so they are read by plain SQL."""

from django.contrib.auth.backends import ModelBackend
from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.utils import timezone

from annotation import sql
from annotation.models import User


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Session | None:
        query = "FROM django_session s WHERE s.session_key = %s AND s.expire_date > %s"
        if (self.session_key or "").isalnum():
            for (session,) in sql.instances(query, self.session_key, timezone.now(), s=Session):
                return session
        self._session_key = None
        return None


class PasswordBackend(ModelBackend):
    def get_user(self, user_id: int) -> User | None:
        found = sql.instances("FROM annotation_user u WHERE u.id = %s AND u.is_active", user_id, u=User)
        return next((user for (user,) in found), None)

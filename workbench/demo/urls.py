from django.conf import settings
from django.urls import path

from workbench.demo import visiting

# A real installation has no such route at all.
urlpatterns = [path("demo/", visiting.choose_role, name="demo")] if settings.DEMO else []

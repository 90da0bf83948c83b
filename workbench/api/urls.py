from django.urls import path

from workbench.api import description

urlpatterns = [
    path("schema/", description.SchemaEndpoint.as_view(), name="api-schema"),
    path("docs/", description.docs, name="api-docs"),
]

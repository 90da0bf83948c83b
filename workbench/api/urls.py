from django.urls import include, path

from workbench.api import description, imports, labels, results, selection, studies, validations

study = [
    path("", studies.OneStudy.as_view(), name="api-study"),
    path("progress/", studies.Progress.as_view(), name="api-progress"),
    path("members/", studies.Members.as_view(), name="api-members"),
    path("invitations/", studies.Invitations.as_view(), name="api-invitations"),
    path("imports/", imports.Imports.as_view(), name="api-imports"),
    path("imports/<slug:token>/", imports.OneImport.as_view(), name="api-import"),
    path("items/", labels.ItemList.as_view(), name="api-items"),
    path("items/<int:pk>/", labels.OneItem.as_view(), name="api-item"),
    path("verdicts/", labels.VerdictList.as_view(), name="api-verdicts"),
    path("report/", results.Report.as_view(), name="api-report"),
    path("report.<slug:form>", results.ReportFile.as_view(), name="api-report-file"),
    path("splits/", selection.Splits.as_view(), name="api-splits"),
    path("samples/", selection.SampleList.as_view(), name="api-samples"),
    path("validations/", validations.ValidationList.as_view(), name="api-validations"),
    path("validations/<int:number>/", validations.OneValidation.as_view(), name="api-validation"),
    path("validations/<int:number>/decision/", validations.Decision.as_view(), name="api-validation-decision"),
    path("validations/<int:number>/approval/", validations.Approval.as_view(), name="api-validation-approval"),
    path("export/", results.Export.as_view(), name="api-export"),
]
urlpatterns = [
    path("schema/", description.SchemaEndpoint.as_view(), name="api-schema"),
    path("docs/", description.docs, name="api-docs"),
    path("studies/", studies.StudyList.as_view(), name="api-studies"),
    path("studies/<str:slug>/", include(study)),
]

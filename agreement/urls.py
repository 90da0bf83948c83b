from django.urls import include, path

from agreement.views import report, samples, validations

study_patterns = [
    path("report/", report.report_page, name="report"),
    path("report/file/", report.report_file, name="report-file"),
    path("report/items/", report.items_page, name="report-items"),
    path("samples/", samples.samples_page, name="samples"),
    path("validations/", validations.validations_page, name="validations"),
    path("validations/<int:number>/", validations.validation_page, name="validation"),
    path("validations/<int:number>/file/", validations.validation_file, name="validation-file"),
]
urlpatterns = [path("studies/<str:slug>/", include(study_patterns))]

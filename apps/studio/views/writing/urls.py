from django.urls import path

from apps.studio.views.writing import statements, text

TASK = "ide/task/<int:pk>/"

urlpatterns = [
    path(TASK + "syntax/", text.syntax, name="ide_syntax"),
    path(TASK + "format/", text.formatted, name="ide_format"),
    path(TASK + "statement/", statements.run_statement, name="ide_run_statement"),
    path(TASK + "explain/", statements.explain, name="ide_explain"),
]

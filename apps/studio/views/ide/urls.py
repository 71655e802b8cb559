from django.urls import path

from apps.studio.views.ide import analysis, arranging, dropping, filing, page, running, saving

TASK = "ide/task/<int:pk>/"
WORKFLOW = "ide/workflow/<int:pk>/"
FOLDER = "ide/folder/<int:pk>/"

urlpatterns = [
    path("studio/", page.studio, name="studio"),
    path("ide/tree/", page.tree, name="ide_tree"),
    path("ide/task/new/", arranging.new_task, name="ide_new_task"),
    path(TASK + "tab/", page.task_tab, name="ide_task_tab"),
    path(TASK + "script/", saving.script, name="ide_script"),
    path(TASK + "ignore/", saving.ignore, name="ide_ignore"),
    path(TASK + "edge/", saving.add_edge, name="ide_add_edge"),
    path(TASK + "analysis/", analysis.analysis, name="ide_analysis"),
    path(TASK + "time-travel/", analysis.time_travel, name="ide_time_travel"),
    path(TASK + "run-dialog/", running.run_dialog, name="ide_run_dialog"),
    path(TASK + "run-preview/", running.run_preview, name="ide_run_preview"),
    path(TASK + "run/", running.start_run, name="ide_run"),
    path(TASK + "rename/", arranging.rename_task, name="ide_rename_task"),
    path(TASK + "move/", arranging.move_task, name="ide_move_task"),
    path(TASK + "duplicate/", arranging.duplicate_task, name="ide_duplicate_task"),
    path(TASK + "delete/", arranging.delete_task, name="ide_delete_task"),
    path(TASK + "restore/", arranging.restore_task, name="ide_restore_task"),
    path("ide/workflow/new/", arranging.new_workflow, name="ide_new_workflow"),
    path(WORKFLOW + "tab/", page.workflow_tab, name="ide_workflow_tab"),
    path(WORKFLOW + "rename/", arranging.rename_workflow, name="ide_rename_workflow"),
    path(WORKFLOW + "move/", filing.move_workflow, name="ide_move_workflow"),
    path(WORKFLOW + "duplicate/", arranging.duplicate_workflow, name="ide_duplicate_workflow"),
    path(WORKFLOW + "delete/", arranging.delete_workflow, name="ide_delete_workflow"),
    path(WORKFLOW + "restore/", arranging.restore_workflow, name="ide_restore_workflow"),
    path("ide/folder/new/", filing.new_folder, name="ide_new_folder"),
    path(FOLDER + "rename/", filing.rename_folder, name="ide_rename_folder"),
    path(FOLDER + "move/", filing.move_folder, name="ide_move_folder"),
    path(FOLDER + "delete/", filing.delete_folder, name="ide_delete_folder"),
    path("ide/files/", dropping.add_files, name="ide_add_files"),
]

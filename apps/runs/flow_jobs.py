"""What an attempt at a dataflow has beyond any SQL: named outputs, and tables to ready."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

from apps.executors.job import Job
from apps.params.render import Rendered
from apps.params.template import Template, compile_script
from apps.studio.specs import TaskSettings
from apps.tables.definition import Setting
from apps.tables.flows.dataflow import Dataflow


@lru_cache(maxsize=256)
def _surveys(flow: Dataflow, setting: Setting) -> dict[str, tuple[Template, Template]]:
    from apps.tables.expressions import sql_of, table
    from apps.tables.flows.graph import Graph
    from apps.tables.flows.runner import survey_scripts

    dialect = setting.dialect
    targets = {output.name: sql_of(table(output.table), dialect) for output in flow.outputs}
    return {
        name: (compile_script(text, "sql", dialect), compile_script(targets[name], "sql", dialect))
        for name, text in survey_scripts(Graph(flow, setting)).items()
    }


@lru_cache(maxsize=256)
def _precaution(flow: Dataflow, setting: Setting) -> tuple[str, Template] | None:
    from apps.tables.flows.graph import Graph
    from apps.tables.flows.overlap import Overlap
    from apps.tables.flows.writing import Writing

    graph = Graph(flow, setting)
    if not (question := Overlap(graph).question()):
        return None
    return question, compile_script(Writing(graph, all_aside=True).script(), "sql", setting.dialect)


def dataflow_job(settings: TaskSettings, job: Job, render: Callable[[Template], Rendered]) -> Job:
    from apps.tables.flows.runner import FlowRunner

    if job.source is None or settings.dataflow is None:
        return job
    setting = settings.setting(job.source.dialect)
    surveys = {
        name: (render(survey).script, render(target).script)
        for name, (survey, target) in _surveys(settings.dataflow, setting).items()
    }
    runner = FlowRunner(settings.dataflow, setting.dialect, surveys)
    if precaution := _precaution(settings.dataflow, setting):
        question, careful = precaution
        runner = replace(runner, question=question, careful_script=render(careful).script)
    return replace(job, runner=runner)

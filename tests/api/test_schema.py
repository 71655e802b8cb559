"""schemathesis against the OpenAPI schema. For a long run, set SCHEMA_EXAMPLES and SCHEMA_SEED."""

import os

import hypothesis
import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import strategies as st

from apps.projects.tokens import issue_token
from tests.backfills.driving import DAILY, start
from tests.engine import flow, instance, noop, params, shell

EXAMPLES = int(os.environ.get("SCHEMA_EXAMPLES", "6"))
SEED = int(os.environ.get("SCHEMA_SEED", "1"))
SETTINGS = hypothesis.settings(
    max_examples=EXAMPLES,
    phases=[hypothesis.Phase.generate],
    suppress_health_check=list(hypothesis.HealthCheck),
)
# Laid over what is generated, so that a body can get past the names in it.
BODIES = {
    "/api/v1/apply": {"project": "shop"},
    "/api/v1/projects/{project}/backfills": {
        "workflow": "sales",
        "task": None,
        "dates": {"from": "2024-01-12", "to": "2024-01-13"},
    },
}


@pytest.fixture
def real(engine):
    """A value that exists, for each parameter of a path."""
    tasks = shell("load", "echo ${day}", params=params(day="1")), noop("end", after=["load"])
    engine.apply(flow("sales", *tasks, schedule=DAILY))
    run = engine.trigger("sales")
    engine.pretend(failing=["load"])
    backfill = start(engine, "sales", 11, 12)
    engine.pretend(failing=["load"])
    return {
        "project": "shop",
        "workflow": "sales",
        "run_id": run.pk,
        "instance_id": instance(run, "load").pk,
        "backfill_id": backfill.pk,
    }


@pytest.fixture
def schema():
    """Requests leave the connection open, so that each one's writes can be taken back."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application())
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


def test_no_call_gives_a_server_error(real, schema, people):
    headers = {"Authorization": f"Bearer {issue_token(people['root'])}"}
    operations = [found.ok() for found in schema.get_all_operations()]
    crashes, answered = [], set()

    def send(case):
        with transaction.atomic():
            status = case.call(headers=headers).status_code
            transaction.set_rollback(True)
        if status >= 500:
            crashes.append((case.operation.label, case.path_parameters, case.query, case.body))
        # A call without a body can only be refused for the state that its object is in.
        if status == 200 or (
            status == 422
            and not [*case.operation.body, *case.operation.query]
            and case.path_parameters.items() <= real.items()
        ):
            answered.add(case.operation.label)

    for operation in operations:
        known = {each.name: real[each.name] for each in operation.path_parameters}
        body = BODIES.get(operation.path) if operation.method == "post" else None
        cases = st.one_of(
            operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode
        )

        def try_out(case, known=known, body=body):
            send(case)
            case.path_parameters = known
            send(case)
            if body and isinstance(case.body, dict):
                case.body |= body
                send(case)

        fuzz(cases, try_out)
    assert not crashes
    assert answered == {operation.label for operation in operations}


def fuzz(cases, try_out):
    @hypothesis.seed(SEED)
    @SETTINGS
    @hypothesis.given(cases)
    def run(case):
        try_out(case)

    run()

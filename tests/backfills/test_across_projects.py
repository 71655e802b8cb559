import pytest

from apps.backfills import services
from apps.backfills.models import Backfill
from apps.errors import Refused
from apps.projects.models import Project, Role
from apps.projects.tokens import issue_token, user_for_token
from tests.backfills.driving import DAILY, asking, cells, drain, start, state_of
from tests.engine import flow, noop


@pytest.fixture
def finance(engine):
    finance = Project.objects.create(name="finance")
    finance.members.create(user=engine.user, role=Role.ADMIN)
    engine.apply(flow("sales", noop("a"), schedule=DAILY))
    after = {"project": "shop", "task": "sales.a"}
    engine.apply(flow("books", noop("x", after=[after]), schedule=DAILY), project="finance")
    return finance


def test_every_project_that_it_runs_in_has_it_in_the_audit_log(engine, finance):
    backfill = start(engine, "a")
    services.stop(user=engine.user, backfill=backfill)
    events = finance.events.filter(action__startswith="backfill.").order_by("pk")
    assert [(event.action, event.actor, event.detail) for event in events] == [
        (action, engine.user, {"backfill": backfill.pk})
        for action in ("backfill.create", "backfill.stop")
    ]


def test_it_stops_while_one_workflow_waits_for_another(engine, finance):
    backfill = start(engine, "a")
    services.stop(user=engine.user, backfill=backfill)
    assert cells(backfill) == {"a 11": "stopped", "x 11": "stopped"}
    assert (state_of(backfill), drain(engine)) == ("stopped", [])


def test_a_token_for_one_project_runs_and_stops_nothing_in_another(engine, finance):
    held = user_for_token(issue_token(engine.user, projects=[engine.project]))
    assert list(cells(services.create_backfill(user=held, request=asking(engine, "a")))) == ["a 11"]
    with pytest.raises(Refused, match="do not operate"):
        services.stop(user=held, backfill=start(engine, "a", 12))


def test_a_key_never_gives_another_workflows_backfill(engine, finance):
    services.create_backfill(user=engine.user, request=asking(engine, "a"), key="january")
    engine.project = finance
    with pytest.raises(Refused, match="another workflow"):
        services.create_backfill(user=engine.user, request=asking(engine, "x"), key="january")
    assert Backfill.objects.count() == 1

"""What an operator sees of a backfill that meets trouble."""

import pytest

from apps.backfills import services
from apps.studio.tree import delete_workflows
from tests.backfills.driving import DAILY, drain, start, state_of
from tests.engine import flow, shell
from tests.runs.conftest import no_errors_logged  # noqa: F401

pytestmark = pytest.mark.usefixtures("no_errors_logged")


@pytest.fixture(autouse=True)
def two_workflows(engine):
    engine.apply(
        flow("up", shell("a", outputs=[{"name": "rows"}]), schedule=DAILY),
        flow("down", shell("b", "echo ${rows}", after=["up.a"]), schedule=DAILY),
    )


@pytest.mark.parametrize("page", ["backfills", "overview"])
def test_a_held_backfill_says_where_until_it_is_stopped(engine, visit, page):
    backfill, client = start(engine, "up", 11, 13), visit("viewer")
    drain(engine, failing=["a 11"])
    assert "2024-01-11</span>" in client.get(f"/p/shop/{page}/").text.split("Held by a failure")[1]
    services.stop(user=engine.user, backfill=backfill)
    assert "Held by" not in client.get(f"/p/shop/{page}/").text


def test_it_goes_on_when_its_workflows_are_deleted(engine, visit):
    backfill, client = start(engine, "a", 11, 12), visit("operator")
    delete_workflows(user=engine.user, workflows=[engine.workflow("up"), engine.workflow("down")])
    for page in ("", f"{backfill.pk}/", f"{backfill.pk}/?tab=graph"):
        assert client.get(f"/p/shop/backfills/{page}").status_code == 200
    scripts = []
    for claim in iter(engine.claim, None):
        scripts.append(claim.attempt.script)
        engine.finish(claim, rows="7")
    assert (scripts, state_of(backfill)) == (["true", "echo 7"] * 2, "succeeded")

import pytest
from django.core.exceptions import PermissionDenied

from apps.errors import Refused
from apps.projects.models import AuditEvent, Role
from apps.studio import approvals, drafts, tree
from apps.studio.changes import list_changes, specs_of
from apps.studio.library import save_shared
from apps.studio.models import SubmitRequest
from apps.studio.plans import load_plan
from apps.studio.specs import Kind
from apps.studio.submit import submit
from apps.tables.library import Dataset
from tests.engine import Engine, flow, noop, params, shell, sub


class Team(Engine):
    """`admin` applies and approves, and `developer` edits and asks."""

    def __init__(self, project, people):
        super().__init__(project, people["admin"])
        self.people, self.author = people, people["developer"]

    def require(self, on=True):
        approvals.require_approval(user=self.user, project=self.project, on=on)

    def edit(self, name, script, who="developer"):
        task = self.task(name)
        drafts.save_script(
            user=self.people[who], task=task, script=script, base_revision=task.script_revision
        )

    def ask(self, name="sales", who="developer", only=None):
        workflow = self.workflow(name)
        ticked = {c.key: c.digest for c in list_changes(workflow) if only in (None, c.name)}
        return submit(user=self.people[who], workflow=workflow, ticked=ticked)

    def approve(self, request, who="admin"):
        approvals.approve(user=self.people[who], request=request)

    def production(self, name="sales"):
        specs = specs_of(load_plan(self.workflow(name).version_id).nodes)
        return {spec.name: spec.script for spec in specs.values()}


@pytest.fixture
def team(project, people):
    team = Team(project, people)
    team.apply(flow("sales", shell("a", "one"), shell("b", "one"), schedule="0 2 * * *"))
    team.require()
    return team


def state(request):
    return SubmitRequest.objects.get(pk=request.pk).state


def test_exactly_what_was_frozen_reaches_production_once_approved(team):
    team.edit("a", "two")
    request = team.ask()
    team.edit("a", "three", who="admin")
    team.edit("b", "three")
    assert team.production() == {"a": "one", "b": "one"}

    team.approve(request)
    version = team.workflow("sales").version
    assert team.production() == {"a": "two", "b": "one"}
    assert (version.number, version.created_by) == (2, team.author)
    assert [change.name for change in list_changes(version.workflow)] == ["a", "b"]
    events = AuditEvent.objects.filter(action__regex="^(request|approval)").order_by("pk")
    assert list(events.values_list("action", "actor__username")) == [
        ("approval.on", "admin"),
        ("request.create", "developer"),
        ("request.approved", "admin"),
    ]
    with pytest.raises(Refused, match="no longer waits"):
        team.approve(request, "root")


def test_only_a_second_person_approves(team):
    team.edit("a", "two", who="root")
    team.edit("b", "two", who="admin")
    request = team.ask(only="a")
    for who, cause in {"developer": "your own request", "root": "edits of yours"}.items():
        with pytest.raises(Refused, match=cause):
            team.approve(request, who)
    with pytest.raises(PermissionDenied):
        team.approve(request, "operator")
    with pytest.raises(PermissionDenied):
        approvals.withdraw(user=team.user, request=request)
    team.approve(request)
    assert team.production() == {"a": "two", "b": "one"}


def test_the_editor_of_a_dataset_cannot_approve_its_use(team):
    reader = {"name": "rows", "kind": "dataset", "dataset": "sold"}
    team.apply(flow("w", reader), datasets=[{"name": "sold", "table": "orders"}])
    team.approve(SubmitRequest.objects.get(), "root")
    changed = Dataset(name="sold", table="refunds")
    save_shared(user=team.user, project=team.project, shared=changed, was="sold")
    with pytest.raises(Refused, match="edits of yours"):
        team.approve(team.ask("w"))


def test_a_rejection_needs_a_reason_and_keeps_the_draft(team, visit):
    team.edit("a", "two")
    request = team.ask()
    client, address = visit("admin"), request.get_absolute_url()
    for reason in (" ", "\0", "x" * 2001):
        assert client.post(address, {"decision": "reject", "reason": reason}).status_code == 422
    client.post(address, {"decision": "reject", "reason": "Wrong table."})
    assert "Wrong table." in client.get(address).text
    assert "Rejected" in client.get(f"/p/shop/ide/task/{team.task('a').pk}/tab/").text
    assert (team.task("a").script, team.production()["a"]) == ("two", "one")

    again = team.ask()
    visit("developer").post(again.get_absolute_url(), {"decision": "withdraw"})
    assert state(again) == "withdrawn"
    assert client.get("/p/shop/approvals/?show=closed").text.count(">sales<") == 2


def test_a_request_that_production_has_overtaken_is_refused(team):
    team.edit("a", "two")
    team.edit("b", "two", who="root")
    first, second = team.ask(only="a"), team.ask(who="root", only="b")
    team.approve(second)
    assert state(first) == "overtaken"
    with pytest.raises(Refused, match="sales has gone on to version 2"):
        team.approve(first)
    assert team.production() == {"a": "one", "b": "two"}


def test_the_checks_run_again(team):
    team.apply(params=params(region="east"))
    team.edit("a", "echo ${region}")
    request = team.ask()
    team.project.parameters.all().delete()
    with pytest.raises(Refused, match="region"):
        team.approve(request)
    team.project.members.filter(user=team.author).update(role=Role.VIEWER)
    with pytest.raises(Refused, match="may no longer submit"):
        team.approve(request)
    assert (state(request), team.production()["a"]) == ("pending", "one")


def test_a_task_that_was_submitted_elsewhere_meanwhile_never_runs_twice(team):
    new = tree.create_task(
        user=team.author, workflow=team.workflow("sales"), name="c", kind=Kind.NOOP
    )
    request = team.ask()
    tree.move_task(user=team.author, task=new, workflow=None)
    team.approve(team.ask("c"))
    with pytest.raises(Refused, match="c now runs in c"):
        team.approve(request)


def test_deleting_waits_and_restoring_gives_a_draft(team, visit):
    tree.delete_task(user=team.author, task=team.task("b"))
    request = team.ask()
    assert "b" in team.production()
    team.approve(request)
    assert "b" not in team.production()

    client, workflow = visit("developer"), team.workflow("sales")
    address = f"/p/shop/ide/workflow/{workflow.pk}"
    assert "stays until" in client.post(f"{address}/delete/")["HX-Trigger"]
    assert team.workflow("sales").next_due
    team.approve(SubmitRequest.objects.get(state="pending"))
    assert not team.project.workflows.filter(deleted_at=None)
    assert "as a draft" in client.post(f"{address}/restore/")["HX-Trigger"]
    assert (team.workflow("sales").version, team.workflow("sales").next_due) == (None, None)
    team.approve(team.ask())
    assert team.workflow("sales").next_due


def test_a_workflow_that_came_to_be_needed_is_not_deleted(team):
    deletion = tree.delete_workflows(user=team.author, workflows=[team.workflow("sales")])
    team.require(on=False)
    team.apply(flow("parent", sub("start", "sales"), noop("end")))
    with pytest.raises(Refused, match="starts sales"):
        team.approve(deletion)

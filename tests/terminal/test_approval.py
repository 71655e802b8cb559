from pathlib import Path

from apps.studio.approvals import approve, require_approval
from apps.studio.changes import specs_of
from apps.studio.plans import load_plan


def test_apply_waits_as_one_request_that_later_files_replace(dateloom, project, people):
    def apply(name, script, *options, expect):
        task = f"{{name: a, kind: shell, script: {script}}}"
        Path("p.yaml").write_text(f"project: shop\nworkflows: [{{name: {name}, tasks: [{task}]}}]")
        return dateloom("apply", "p.yaml", "--prune", *options, expect=expect).out

    def production():
        live = project.workflows.filter(deleted_at=None, version__isnull=False)
        return {
            w.name: s.script for w in live for s in specs_of(load_plan(w.version_id).nodes).values()
        }

    apply("old", "one", expect=0)
    require_approval(user=people["admin"], project=project, on=True)
    said = apply("new", "two", "--dry-run", "--exit-code", expect=1)
    assert "+two" in said
    assert "Would wait for approval to submit: new." in said
    assert not project.requests.exists()

    for script in ("two", "two", "three"):
        said = apply("new", script, expect=6)
    replaced, request = project.requests.order_by("pk")
    assert replaced.state == "replaced"
    assert "Waiting for approval to delete: old." in said
    assert request.get_absolute_url() in said
    assert production() == {"old": "one"}

    approve(user=people["developer"], request=request)
    assert production() == {"new": "three"}
    assert "1 workflow unchanged" in apply("new", "three", expect=0)

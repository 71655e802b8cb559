"""The audit log's pages over many events. Run: python -m benchmarks.audit

It uses the tests' settings, so TEST_DATABASE_URL moves it to a test database on PostgreSQL.
"""

import argparse
import time

from benchmarks.scratch import scratch_database

ACTIONS = ("task.edit", "run.trigger", "workflow.submit", "parameter.set", "run.temporary")
QUERIES = (
    "",
    "?after=100",
    "?action=run.trigger",
    "?action=member.added",
    "?user=rare",
    "?user=busy&action=member.added",
    "?user=rare&action=task.edit",
    "?first=2020-01-01&last=2020-01-01",
    "?q=task:7",
    "?q=nowhere",
    "?q=nowhere&user=busy&action=task.edit",
)


def measure(count: int) -> None:
    from django.db import connection
    from django.test import Client

    from apps.projects.models import Project, User

    project = Project.objects.create(name="bench")
    busy, rare = User.objects.create(username="busy"), User.objects.create(username="rare")
    project.events.create(
        actor=rare, action="member.added", subject="user:busy", at="2020-01-01T00:00Z"
    )
    if connection.vendor == "sqlite":
        at, detail = "datetime('2020-01-01', (n * 60) || ' seconds')", "json_object"
    else:
        at, detail = "timestamptz '2020-01-01' + n * interval '1 minute'", "jsonb_build_object"
    action = " ".join(f"when {number} then '{name}'" for number, name in enumerate(ACTIONS))
    with connection.cursor() as cursor:
        cursor.execute(
            f"""insert into projects_auditevent (project_id, actor_id, at, action, subject, detail)
            with recursive numbers(n) as
              (select 1 union all select n + 1 from numbers where n < {count})
            select {project.pk}, {busy.pk}, {at}, case n % {len(ACTIONS)} {action} end,
              'task:' || (n % 10000), {detail}('workflow', 'nightly sales', 'version', n)
            from numbers"""
        )
        if connection.vendor != "sqlite":
            cursor.execute("analyze")
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create(username="root", is_superuser=True))
    for page in ("/p/bench/settings/audit/", "/site/audit/"):
        client.get(page)
        for query in QUERIES:
            start = time.perf_counter()
            assert client.get(page + query).status_code == 200
            print(f"{(time.perf_counter() - start) * 1000:6.0f} ms  {page}{query}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    count = parser.parse_args().events
    with scratch_database():
        measure(count)


if __name__ == "__main__":
    main()

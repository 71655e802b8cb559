"""The upload errands in this process, on a real driver."""

from contextlib import closing

from apps.executors.errands import upload_load, upload_preview
from apps.executors.failure import Failure
from apps.executors.gateway.call import Call
from apps.executors.gateway.turns import WriteTurns
from apps.executors.gateway.wire import Errand
from apps.executors.uploads.options import format_of


class Loader:
    def __init__(self, driver, folder):
        self.driver, self.staging = driver, folder / "staging"
        self.staging.mkdir(exist_ok=True)

    def call(self, content, name="a.csv", mode="create", table="t", **options):
        content = content.encode() if isinstance(content, str) else content
        (self.staging / "upload-1").write_bytes(content)
        arguments = {
            "id": "1",
            "size": len(content),
            "options": {"format": format_of(name), **options},
            "destination": {"schema": "", "table": table, "mode": mode},
        }
        errand = Errand("upload", arguments, "Europe/Berlin", None)
        return Call(self.driver, WriteTurns(), errand, None, self.staging)

    def preview(self, *arguments, **options):
        with closing(self.call(*arguments, **options)) as call:
            [preview] = upload_preview.run(call)
        return preview

    def load(self, *arguments, **options):
        with closing(self.call(*arguments, **options)) as call:
            *_, last = upload_load.run(call)
        if "problems" in last:
            raise Failure(last["problems"][0]["message"])
        return last["loaded"]["rows"]

    def sql(self, sql):
        with closing(self.driver.connect("UTC")) as session:
            for statement in self.driver.split(sql):
                reply = session.execute(statement, max_rows=10**6, max_characters=10**4)
                rows = list(reply.rows)
        return reply.columns, reply.types, rows

    def table(self, *arguments, **options):
        """The names, types and rows that a file gives."""
        self.sql("drop table if exists t")
        self.load(*arguments, **options)
        return self.sql("select * from t")

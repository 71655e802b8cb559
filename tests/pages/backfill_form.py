"""Fills in the backfill form over HTTP, as its page does."""

import re
from html import unescape

from tests.engine import flow, shell

DAILY = "0 2 * * *"
DATED = "echo ${bizdate}"
UNTOUCHED = {
    "key": "a" * 32,
    "start": "now",
    "kind": "range",
    "first": "2024-01-11",
    "last": "2024-01-13",
    "basis": "business",
    "downstream": "none",
    "leave_out_paused": "on",
    "groups": "1",
    "order": "asc",
    "on_failure": "hold",
    "slots": "all",
    "paused_tasks": "stay",
    "dry_run_tasks": "dry_run",
}


def sales(load=DATED, **fields):
    tasks = (
        shell("pull", DATED),
        shell("load", load, after=["pull"], **fields),
        shell("report", DATED, after=["load"]),
    )
    return flow("sales", *tasks, schedule=DAILY, params=[{"name": "region", "value": "eu"}])


def words(response):
    """The text that the response shows."""
    markup = re.sub("</?(span|code|a|time)\\b[^>]*>", "", response.text)
    return " ".join(unescape(re.sub("<[^>]*>", " ", markup)).split())


def errors_at(response, name):
    return unescape(re.search(f'data-errors="{name}"[^>]*>(.*?)</div>', response.text, re.S)[1])


class Form:
    def __init__(self, client, task):
        self.client, self.query = client, f"?task={task.pk}"

    def post(self, path, **fields):
        return self.client.post(f"/p/shop/backfills/new/{path}{self.query}", UNTOUCHED | fields)

    def preview(self, **fields):
        return self.post("preview/", **fields)

    def shows(self, **fields):
        return words(self.preview(**fields))

    def start(self, **fields):
        return self.post("", **fields)

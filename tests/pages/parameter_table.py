"""Talks to a parameter table as its script in the browser does."""

import html
import json
import re


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


class Table:
    def __init__(self, client, url):
        self.client, self.url = client, url
        self.received = ""
        self.load()

    def load(self):
        self.page = self.client.get(self.url).text
        self.received += self.page
        found = re.findall(
            r'(<form class="parameter".*?data-name="(.*?)".*?</form>)', self.page, re.S
        )
        self.rows = {html.unescape(name): row for row, name in found}

    def post(self, body, path=""):
        response = self.client.post(self.url + path, body, content_type="application/json")
        self.received += response.text
        return response

    def send(self, **body):
        known = {name: re.search(r'data-digest="(\w+)"', row)[1] for name, row in self.rows.items()}
        answer = self.post({"known": known, **body}).json()
        self.rows = {name: (self.rows | answer["rows"])[name] for name in answer["order"]}
        return answer

    def edit(self, name, **changes):
        self.send(edits={name: changes})
        return self.rows[name]

    def save(self, name, **changes):
        self.send(edits={name: changes}, action={"do": "save", "name": name})
        return self.rows[name]

    def act(self, do, name, to=""):
        return self.send(action={"do": do, "name": name, "to": to})

    def press(self, name, label):
        button = rf'data-(change|action)="([^"]*)"[^>]*>{re.escape(label)}</button>'
        kind, detail = re.search(button, self.rows[name]).groups()
        if kind == "change":
            return self.edit(name, **json.loads(html.unescape(detail)))
        self.act(detail, name)
        return self.rows[name]

    def usage(self, name, **changes):
        return words(self.post({"name": name, "changes": changes or None}, "usage/").text)

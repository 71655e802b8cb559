"""Input past each kind of limit, sent to a server under a memory cap."""

import http.client
import re
from pathlib import Path
from urllib.parse import urlsplit

import requests

from tests.engine import flow, noop, params, shell, sql

PEAK_KILOBYTES = 500_000


def refusal(server, *tasks):
    document = {"project": "limits", "workflows": [flow("big", *tasks)]}
    return str(server.call("/apply", document, expect=422))


def documents(server):
    assert re.search("2,?000,?000", refusal(server, shell("a", "#" * 2_000_001)))
    assert "10,000" in refusal(server, shell("a", "echo ${bizdate}\n" * 10_001))
    assert re.search("5,?000", refusal(server, *(noop(f"t{n}") for n in range(5_001))))
    assert re.search("65,?536", refusal(server, shell("a", params=params(v="x" * 65_537))))
    doubling = {f"v{n}": f"${{v{n + 1}}}" * 10 for n in range(15)} | {"v15": "x"}
    assert "262,144" in refusal(server, shell("a", "echo ${v0}", params=params(**doubling)))


def requests_of_any_size(server):
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc, timeout=30)
    connection.request("POST", "/api/v1/apply", headers={"Content-Length": str(32 * 2**20 + 1)})
    assert connection.getresponse().status == 413
    connection.close()
    headers = {"Authorization": f"Bearer {server.token}"}
    nested = requests.post(f"{server.url}/api/v1/apply", "[" * 10**6, headers=headers, timeout=30)
    assert nested.status_code in (400, 422)


def what_tasks_make(server):
    tasks = [
        shell("log", "head -c 50000000 < <(yes); echo the end"),
        sql("result", "select i from range(1000000000000) t(i)"),
        sql("cell", "select repeat('x', 1000000)"),
        shell("variable", 'printf v=%050001d 0 > "$DATELOOM_OUTPUT"', outputs=[{"name": "v"}]),
        shell("processes", "for _ in {1..25}; do sleep 30 & done; wait"),
    ]
    server.apply("limits", flow("tasks", *tasks))
    run = server.trigger("limits", "tasks")
    server.wait(run, every=0.1)
    ids = {name: instance["id"] for name, instance in server.instances(run).items()}
    found = {name: server.call(f"/instances/{pk}") for name, pk in ids.items()}
    log = server.call(f"/instances/{ids['log']}/log")
    assert len(log) < 2_201_000
    assert "bytes were left out" in log
    assert log.endswith("the end\n")
    [result], [cell] = found["result"]["results"], found["cell"]["results"]
    assert (len(result["rows"]), result["truncated"]) == (10_000, True)
    assert len(cell["rows"][0][0]) < 50_100
    assert "50,000" in found["variable"]["error"]
    assert "20 processes" in found["processes"]["error"]


def pages(server):
    with requests.Session() as browser:

        def post(path, **body):
            token = {"X-CSRFToken": browser.cookies["dateloom_csrf"]}
            return browser.post(server.url + path, headers=token, timeout=30, **body)

        sign_in = urlsplit(browser.get(server.url).url).path
        post(sign_in, data={"username": "admin", "password": server.password})
        dialog = browser.get(f"{server.url}/p/limits/upload/").text
        source = int(re.search(r'<option value="(\d+)"', dialog)[1])
        for name, size, limit in ("a.csv", 50 * 2**30, "50 GB"), ("a.xlsx", 200 * 2**20, "200 MB"):
            file = {"source": source, "name": name, "size": size + 1}
            answer = post("/p/limits/upload/begin/", json=file)
            assert (answer.status_code, limit in answer.text) == (422, True), answer.text
        answer = post("/environments/new/", data={"name": "big", "text": "six\n" * 1_001})
        assert (answer.status_code, "1,000 packages" in answer.text) == (422, True)

        browser.cookies.pop("dateloom_session")
        guesses = [post(sign_in, data={"username": "guest", "password": "x"}) for _ in range(6)]
        assert [guess.status_code == 429 for guess in guesses] == [False] * 5 + [True]


def test_input_past_each_limit_is_refused_and_the_server_goes_on(capped):
    for send in (documents, requests_of_any_size, what_tasks_make, pages):
        send(capped)
    status = Path(f"/proc/{capped.processes[0].pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) < PEAK_KILOBYTES
    assert "Traceback" not in capped.output

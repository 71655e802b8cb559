import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.utils import translation

from apps.alerts import addresses, delivery, sending, services
from apps.alerts.alerter import Alerter
from apps.alerts.models import Alert, Delivery
from apps.errors import Refused
from apps.executors.job import Outcome
from apps.runs.attempts import finish_attempt
from tests.alerts.receiver import Hook, MailServer
from tests.engine import flow, shell
from tests.server import MANAGE, eventually

SLACK = "https://hooks.slack.com/services/T01/B02/s3cret"
DINGTALK = "https://oapi.dingtalk.com/robot/send?access_token=s3cret"
FEISHU = "https://open.feishu.cn/open-apis/bot/v2/hook/s3cret-1"
LARK = "https://open.larksuite.com/open-apis/bot/v2/hook/s3cret-1"
WECOM = "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=s3cret-1"


def fail(engine, error="The disk is full.", task="load"):
    engine.apply(flow("sales", shell(task)))
    engine.trigger("sales")
    finish_attempt(engine.claim().attempt, Outcome("failed", error=error))


def outcome_of_test(alerts, address):
    return services.try_channel(
        user=alerts.user, channel=alerts.channel(address), site=""
    ).delivery_error


@pytest.fixture
def chat_on_loopback(hook, monkeypatch):
    """The real plugins, with each service's own host swapped for the hook."""

    def read_address(text):
        service, plugin = addresses.read_address(text)
        plugin.webhook_url = plugin.notify_url = plugin.api_url = hook.url
        return service, plugin

    monkeypatch.setattr(sending, "read_address", read_address)


def test_messages_follow_the_sites_language_not_the_senders(settings, alerts, hook):
    settings.LANGUAGE_CODE = "zh-hans"
    with translation.override("en"):
        assert outcome_of_test(alerts, hook.url) == ""
    assert hook.titles == ["[shop] 来自 Dateloom 的测试消息"]


def test_an_alert_outlives_the_scheduler_that_claimed_it(engine, alerts, hook, team):
    fail(engine)
    alerts.ripen()
    crashed = Alert.objects.get()
    assert delivery.claim(crashed)
    alerts.step()
    assert not hook.received
    Alert.objects.update(lease_until=datetime(2000, 1, 1, tzinfo=UTC))
    alerts.step()
    delivery.finish(crashed, Delivery.WAITING, "Too late.")
    assert len(hook.received) == 1
    assert Alert.objects.values_list("state", "tries").get() == ("sent", 2)


def test_several_schedulers_send_each_alert_once(engine, alerts, hook, team):
    def step(alerter):
        alerter.dispatch_alerts()
        for sender in alerter.senders.values():
            sender.join()
        connection.close()

    for error in ("Red.", "Green.", "Blue.", "Grey."):
        fail(engine, error)
    for _ in range(2):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(step, [Alerter("") for _ in range(4)]))
        alerts.clock.shift(10)
    assert len(hook.received) == 4
    assert list(Alert.objects.values_list("state", "tries")) == [("sent", 1)] * 4


def test_it_backs_off_and_gives_up_at_the_limit(engine, alerts, hook, team):
    hook.status = 503
    fail(engine)
    alerts.flush()
    for tries, pause in enumerate(delivery.PAUSES, 1):
        alerts.step(seconds=pause.total_seconds() - 1)
        assert len(hook.received) == tries
        alerts.step(seconds=1)
    alerts.step(days=1)
    assert len(hook.received) == delivery.MOST_TRIES == 12
    alert = Alert.objects.get()
    assert (alert.state, alert.delivery_error) == ("given_up", "It answered HTTP 503.")


def test_a_recovery_does_not_overtake_its_failure(engine, alerts, hook, team):
    hook.status = 500
    fail(engine)
    engine.run("sales")
    alerts.flush()
    hook.status = 200
    alerts.step(minutes=1)
    assert [message["type"] for message in hook.received] == ["failure", "failure", "success"]


def test_a_hanging_channel_delays_no_task_and_no_other_channel(engine, alerts, hook, team):
    hook.answering.clear()
    with Hook() as other:
        alerts.rule(alerts.channel(other.url, "other"))
        fail(engine)
        alerts.ripen()
        alerts.alerter.dispatch_alerts()
        eventually(lambda: hook.received and Alert.objects.filter(state="sent").exists())
        assert engine.run("sales").state == "succeeded"
        assert (len(other.received), team.alerts.get().state) == (1, "sending")
        hook.answering.set()
        alerts.step()
    assert team.alerts.get(kind="failure").state == "sent"


def test_a_try_ends_in_time(alerts, hook, monkeypatch):
    monkeypatch.setattr(sending, "SEND_SECONDS", 0.1)
    hook.answering.clear()
    assert outcome_of_test(alerts, hook.url) == sending.NO_ANSWER


def test_a_refused_connection_is_explained_without_the_address(alerts, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        error = outcome_of_test(alerts, f"http://127.0.0.1:{closed.getsockname()[1]}/s3cret")
    assert error == "The connection was refused. Check the host and port."
    assert not caplog.text


def test_an_answer_is_neither_followed_nor_quoted(alerts, hook, caplog):
    hook.status, hook.answer = 307, hook.url.encode()
    hook.extra_header = b"Location: %b\r\nmalformed\r\n" % hook.url.encode()
    assert outcome_of_test(alerts, hook.url) == "It answered HTTP 307."
    assert len(hook.received) == 1 and not caplog.text


def test_a_webhook_keeps_its_arguments(alerts, hook):
    assert outcome_of_test(alerts, f" {hook.url}?Sig=a%2Bb%2F&format=x&method=get\n") == ""
    assert hook.paths == ["/hook/s3cret-token?Sig=a%2Bb%2F&format=x&method=get"]


def test_mail_is_plain_text(engine, alerts):
    with MailServer() as mail:
        channel = alerts.channel(mail.url)
        alerts.rule(channel)
        fail(engine, "<b>磁盘</b>\r\nBcc: x@example.com", task="<i>")
        alerts.flush()
        mail.recipient_answer = b"550 no team@example.com here"
        refused = services.try_channel(user=alerts.user, channel=channel, site="")
    [message] = mail.received
    assert (message["Subject"], message["Bcc"]) == ("[shop] sales › <i> failed", None)
    assert message.get_content_type() == "text/plain"
    assert "| <b>磁盘</b>" in message.get_content()
    assert refused.delivery_error == "The mail server answered 550."


@pytest.mark.parametrize("address", [SLACK, DINGTALK, FEISHU, LARK, WECOM])
def test_chat_gets_no_mention_or_markup(engine, alerts, hook, chat_on_loopback, address):
    hook.answer = b"ok" if address == SLACK else b'{"errcode": 0, "code": 0}'
    alerts.rule(alerts.channel(address))
    error = '<at user_id="all">x</at> <@U1> @here [pay](x) <a href="x">' + "满" * 900
    fail(engine, error, task="<!channel>")
    alerts.flush()
    [payload] = map(str, hook.received)
    assert Alert.objects.get().state == "sent"
    assert "https://loom.example/p/shop/instances/" in payload and "‹!channel" in payload
    assert not [mark for mark in ("<", "&lt;", "@here", "@U1", "](") if mark in payload]


@pytest.mark.parametrize("address", [DINGTALK, FEISHU, LARK, WECOM])
def test_a_refusal_inside_a_200_is_a_failure(alerts, hook, chat_on_loopback, address):
    hook.answer = b'{"errcode": 31000, "code": 31000, "msg": "bad token s3cret"}'
    error = outcome_of_test(alerts, address)
    assert "code 31000" in error and "s3cret" not in error


@pytest.mark.parametrize(
    ("address", "name", "fields"),
    [
        (SLACK, "Slack", {"token_a": "T01", "token_c": "s3cret"}),
        (SLACK.removeprefix("https://"), "Slack", {"token_c": "s3cret"}),
        ("https://hooks.slack.com/triggers/T1/2/s3cret", "Slack", {"mode": "trigger"}),
        ("slack://xoxb-1-s3cret/#data", "Slack", {"channels": ["#data"]}),
        (DINGTALK, "DingTalk", {"token": "s3cret", "secret": None}),
        (f"{DINGTALK}&secret=SECab", "DingTalk", {"token": "s3cret", "secret": "SECab"}),
        (f"<{FEISHU}/>", "Feishu", {"token": "s3cret-1"}),
        (LARK, "Lark", {"webhook_url": LARK}),
        (WECOM, "WeCom", {"api_url": WECOM}),
        ("HTTPS://example.com/s3cret", "Webhook", {"secure": True, "fullpath": "/s3cret"}),
        ("jsons://example.com/?+X-Key=s3cret", "Webhook", {"headers": {"X-Key": "s3cret"}}),
        (
            "mailtos://me:s3cret@smtp.example.com?from=me@example.com&to=team@example.com",
            "Mail",
            {"smtp_host": "smtp.example.com", "port": 587, "password": "s3cret"},
        ),
    ],
)
def test_addresses_as_people_copy_them(address, name, fields):
    service, plugin = addresses.read_address(address)
    assert (service.name, {field: getattr(plugin, field) for field in fields}) == (name, fields)


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        *((f"{scheme}://s3cret", "this kind") for scheme in ("syslog", "dbus", "macosx", "file")),
        ("s3cret", "this kind"),
        ("s3cret@example.com", "needs a server"),
        (f"{SLACK}?template=s3cret.json", "takes only"),
        ("mailtos://me:s3cret@example.com?PGPprv=key.asc", "takes only"),
        ("mailtos://me:s3cret@example.com?to=nobody", "incomplete"),
        ("https://hooks.slack.com/services/s3cret", "incomplete"),
        ("https://oapi.dingtalk.com/robot/s3cret", "incomplete"),
        ("https://", "incomplete"),
        ("https://[s3cret", "cannot be read"),
        ("https://example.com/s3cret dbus://", "space"),
        ("https://example.com/" + "s3cret" * 400, "at most 2,000"),
    ],
)
def test_other_addresses_are_refused_without_being_quoted(address, cause, caplog):
    with pytest.raises(Refused, match=cause) as refusal:
        addresses.read_address(address)
    assert "s3cret" not in str(refusal.value) and not caplog.text


def test_starting_does_not_import_apprise():
    code = "import sys, config.urls, apps.alerts.alerter; sys.exit('apprise' in sys.modules)"
    assert subprocess.run([sys.executable, MANAGE[1], "shell", "-c", code]).returncode == 0

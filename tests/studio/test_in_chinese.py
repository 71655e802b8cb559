import pytest
from django.utils.translation import override

from apps.studio.readings import read_script
from apps.studio.schedules.schedule import parse_schedule
from apps.studio.specs import Kind
from apps.studio.views.settings.durations import DurationField
from tests.engine import flow, params, shell, sql


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        ("0 2 * * *", "每天 02:00"),
        ("30 9 * * MON,SUN", "每周一、周日 09:30"),
        ("0 0 1,15,L * *", "每月 1 日、15 日、最后一天 00:00"),
        ("*/15 * * * *", "每 15 分钟"),
        ("0 9-17 * * *", "09:00 至 17:00 每小时一次"),
        (
            {"kind": "hours", "every": 2, "valid_until": "9999-12-31"},
            "每 2 小时，有效期至 9999-12-31",
        ),
    ],
)
def test_a_schedule_reads_back_in_the_forms_words(schedule, words):
    with override("zh-hans"):
        assert parse_schedule(schedule).words == words


@pytest.mark.parametrize(
    "cron",
    ["*/7 * * * *", "0 2 1 * MON", "0 2 LW * *", "0 2 * * FRI#2", "0 2 * 3 *", "0 * * * MON"],
)
def test_a_cron_that_no_form_matches_shows_itself(cron):
    with override("zh-hans"):
        assert parse_schedule(cron).words == f"按 Cron 表达式 {cron} 调度"


def test_a_scripts_problems_follow_the_language_but_its_digest_does_not():
    script = "select " + "${a}," * 20_000
    english = read_script(script, Kind.SQL, "duckdb")
    with override("zh-hans"):
        chinese = read_script(script, Kind.SQL, "duckdb")
    assert english.template.problems[0].message != chinese.template.problems[0].message
    assert english.code == chinese.code


def test_a_version_is_the_same_in_every_language(engine):
    def codes(name):
        tasks = sql("a", "select '${bizdate}'"), shell("b", "echo ${d}", params=params(d="$[MM]"))
        engine.apply(flow(name, *tasks))
        stored = engine.workflow(name).version.plan["nodes"].values()
        return [node["code"] for node in stored]

    with override("zh-hans"):
        chinese = codes("one")
    assert chinese == codes("two")


def test_lengths_of_time_are_read_in_chinese():
    assert DurationField().to_python("1小时30分钟") == 5400

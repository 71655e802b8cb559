import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apps.environments.requirements import read_requirements
from apps.errors import Refused

CLEAN = ["pandas==2.2.3", "requests[socks]>=2,<3", "numpy"]


@pytest.mark.parametrize(
    "text",
    [
        "pandas==2.2.3\nrequests[socks]>=2,<3\nnumpy",
        "\ufeff# tools\r\npandas==2.2.3  # pinned\r\n\r\n\trequests[socks]>=2,<3\r\nnumpy\r\nnumpy",
        "pip install pandas==2.2.3 'requests[socks]>=2,<3' numpy",
        "!python3 -m pip install pandas==2.2.3 \\\n  “requests[socks]>=2,<3” \\\n  numpy",
        "pandas==2.2.3, requests[socks]>=2,<3，numpy",
        '"pandas==2.2.3",\n"requests[socks]>=2,<3",\n"numpy",',
        "- pandas==2.2.3\n- requests[socks]>=2,<3\n- numpy\u200b",
    ],
)
def test_a_list_reads_the_same_however_it_was_pasted(text):
    assert read_requirements(text) == CLEAN


@pytest.mark.parametrize(
    "line",
    [
        "pandas >= 2.1, != 2.1.4",
        "torch==2.5.1+cpu",
        "zope.interface==7.*",
        "tomli>=2 ; python_version < '3.11' and os_name == \"posix\"",
        "tool @ git+https://example.com/team/tool.git@v1#subdirectory=python",
    ],
)
def test_a_full_requirement_is_kept_whole(line):
    assert read_requirements(line) == [line]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-r other.txt", "-r is an option"),
        ("-e .", "-e is an option"),
        ("six --index-url=https://example.com", "is an option"),
        ("six ; os_name == 'posix' --config-settings=a=b", "is an option"),
        ("'--no-binary' six", "is an option"),
        ("./tool", "local path"),
        ("/srv/tool", "local path"),
        ("C:\\tool", "local path"),
        ("tool-1.0-py3-none-any.whl", "local path"),
        ("tool @ file:///srv/tool", "local path"),
        ("tool @ https://me:hunter2@example.com/tool.whl", "user or password"),
        ("tool @ https://example.com/${HOME}", "name @ https"),
        ("numpy=1.26", "cannot be read"),
        ("pandas 2.2.3", "cannot be read"),
    ],
)
def test_what_is_not_a_package_is_refused_with_its_line(line, cause):
    with pytest.raises(Refused, match=f"^Line 2: .*{cause}") as refusal:
        read_requirements(f"numpy\n{line}")
    assert "hunter2" not in str(refusal.value)


@settings(max_examples=200)
@given(st.lists(st.sampled_from([*"a1-./ ,;'\"@#\\\n[]", "==", "--x", "file:"])).map("".join))
def test_whatever_is_accepted_is_a_named_package(text):
    try:
        found = read_requirements(text)
    except Refused:
        return
    assert all(each[0].isalnum() and "/" not in each and " -" not in each for each in found)

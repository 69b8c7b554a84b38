"""Every shell example in docs/ and in `--help` runs, and prints what the page shows.

An example must exit with 0, unless it ends with a comment such as `# exit status 1`.
"""

import contextlib
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.canned_server import CannedServer
from tests.manual import props
from tests.manual.shell import Shell
from ungarble.cli.main import COMMANDS, main
from ungarble.cli.proxy import MODES

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")

BLOCK = r"(?<!<!-- not run -->\n)^```(?:{})\n(.*?)^```"
HELPS = ["", *COMMANDS, *(f"proxy {mode}" for mode in MODES)]
NEEDS_A_CLUSTER = "--scheduler"


def blocks(kinds):
    pattern = re.compile(BLOCK.format(kinds), re.MULTILINE | re.DOTALL)
    return [
        pytest.param(block.replace("\\\n", ""), id=page.name)
        for page in sorted((props.ROOT / "docs").glob("*.md"))
        for block in pattern.findall(page.read_text("utf-8"))
    ]


@pytest.fixture
def shell(tmp_path):
    with CannedServer() as site, contextlib.closing(Shell(tmp_path, site)) as shell:
        props.publish(site)
        props.lay_out(tmp_path, site)
        options = tmp_path / "site.toml"
        options.write_text(shell.on_loopback(options.read_text("utf-8")), "utf-8")
        yield shell


def promised_status(command):
    return int(command.partition("# exit status ")[2] or 0)


def run_all(shell, commands):
    # Audits do not depend on one another, and spend most of their time waiting between requests.
    are_audits = all(command.startswith("ungarble audit") for command in commands)
    with ThreadPoolExecutor(None if are_audits else 1) as pool:
        results = list(pool.map(shell.run, commands))
    for command, (status, printed) in zip(commands, results, strict=True):
        assert status == promised_status(command), f"{command}\n{printed}"
        assert "Traceback" not in printed


def without_figures(screen):
    """The words. Percentages change with the model, and wrapping with the terminal."""
    return re.sub(r"\d+%", "N%", screen).split()


@pytest.mark.parametrize("block", blocks("sh|bash|shell"))
def test_commands_in_the_docs(block, shell):
    run_all(shell, [line for line in block.splitlines() if line and not line.startswith("#")])


@pytest.mark.parametrize("block", blocks("console"))
def test_output_in_the_docs(block, shell):
    assert block.startswith("$ ")
    for exchange in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = exchange.partition("\n")
        status, screen = shell.run_on_terminal(command)
        assert without_figures(screen) == without_figures(shown), screen
        assert status == promised_status(command)


@pytest.mark.parametrize("name", HELPS)
def test_help_ends_with_examples_that_run(name, shell, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*name.split(), "--help"])
    _, heading, ending = capsys.readouterr().out.rpartition("\nexamples:\n")
    examples = [line.strip() for line in ending.splitlines()]
    assert heading and all("ungarble " in example for example in examples)
    assert sum(f"ungarble {name}" in example for example in examples) >= 2
    run_all(shell, [example for example in examples if NEEDS_A_CLUSTER not in example])


@pytest.mark.parametrize("address", ["https://other.invalid/", "other.invalid:110"])
def test_an_address_that_is_not_ours_is_never_run(address, shell):
    with pytest.raises(AssertionError, match="name only"):
        shell.on_loopback(f"ungarble detect {address}")

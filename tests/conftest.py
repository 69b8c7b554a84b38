import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],  # as under an emulator
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def pytest_configure(config):
    config.addinivalue_line("markers", "readers: starts a JVM; skips without it")
    config.addinivalue_line("markers", "slow: runs only with `-m slow`")


def pytest_make_parametrize_id(val):
    """pytest puts a test's name in the environment, which on Windows holds 32,767 characters."""
    if isinstance(val, str | bytes) and len(val) > 200:
        return f"{val[:30]!a}...{len(val)}"
    return None


@pytest.fixture(scope="session")
def shared_data():
    """Third-party test data, kept beside the checkout because it cannot be shipped."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the third-party test data is not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session", autouse=True)
def _state_outside_the_home(tmp_path_factory):
    """Backups go to the user's state directory, where no test may write."""
    with pytest.MonkeyPatch.context() as patch:
        _move_state(patch, tmp_path_factory)
        yield


@pytest.fixture
def state(tmp_path_factory, monkeypatch):
    """A state directory that no other test has used."""
    return _move_state(monkeypatch, tmp_path_factory)


@pytest.fixture
def intranet(monkeypatch):
    """A server that is private, while from here on 127.0.0.1 counts as public."""
    from tests.canned_server import CannedServer

    try:
        private = CannedServer("127.0.0.2")
    except OSError:
        pytest.skip("this system has only one loopback address")
    monkeypatch.setattr("ungarble.fetch.network.is_public", "127.0.0.1".__eq__)
    with private:
        yield private


def _move_state(patch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    for name in ("XDG_STATE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        patch.setenv(name, str(folder))
    return folder / "ungarble"

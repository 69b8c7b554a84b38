import pytest

from tests.canned_server import CannedServer
from ungarble.audit import audit_page
from ungarble.audit.lab import CASES, Lab


@pytest.fixture(scope="session")
def lab():
    with Lab() as lab:
        yield lab


@pytest.fixture(scope="session")
def audits():
    """What the audit says of each page of the lab."""
    return {
        name: audit_page(case.body, content_type=case.content_type) for name, case in CASES.items()
    }


@pytest.fixture
def server():
    with CannedServer() as server:
        yield server

import pytest

from tests.proxy.http_origin import serving


@pytest.fixture(scope="module")
def origin():
    with serving() as server:
        yield server

import pytest

from tests.proxy.http.origin import serving


@pytest.fixture(scope="module")
def origin():
    with serving() as server:
        yield server

import pytest

from ..app.conftest import cli  # noqa: F401


@pytest.fixture
def store_url(either_url):
    return either_url

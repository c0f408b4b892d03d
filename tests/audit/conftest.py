import pytest


@pytest.fixture
def store_url(either_url):
    return either_url

import pytest

from subagents.app._origins import from_own_page


def accepts(origin, allowed=(), personal=False, **headers):
    headers = {"host": "127.0.0.1:8000", "origin": origin, **headers}
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]
    return from_own_page({"headers": pairs}, allowed, personal=personal)


@pytest.mark.parametrize(
    "proxy",
    [
        {"host": "Chat.test:8443"},
        {"x_forwarded_host": "chat.test:8443, inner.test"},
        {"host": "chat.test", "x_forwarded_port": "8443"},
        {"forwarded": 'for=x;Host="chat.test:8443";proto=https'},
        {"rstudio_connect_app_base_url": "https://chat.test:8443/content/1/"},
        {"allowed": ["https://chat.test:8443/"]},
    ],
)
def test_only_the_apps_own_address_is_accepted_however_a_proxy_names_it(proxy):
    assert accepts("https://chat.test:8443", **proxy)
    for other in ("https://chat.test:1", "https://a.chat.test:8443", "null", "", "http://[", "x:y"):
        assert not accepts(other, **proxy)


def test_a_default_port_may_be_left_out_and_the_browser_may_vouch():
    assert accepts("https://chat.test", host="chat.test:443")
    assert accepts("https://chat.test", sec_fetch_site="same-origin")
    assert not accepts("https://chat.test", sec_fetch_site="same-site")


def test_a_site_that_points_its_name_at_a_personal_app_is_refused():
    rebound = {"host": "other.test:8000", "sec_fetch_site": "same-origin", "personal": True}
    assert not accepts("http://other.test:8000", **rebound)
    assert accepts("http://other.test:8000", allowed=["other.test:8000"], **rebound)
    for host in ("localhost:8000", "127.0.0.1:8000", "[::1]:8000"):
        assert accepts(f"http://{host}", host=host, personal=True)

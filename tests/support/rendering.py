"""Markup that tries to run, load and restyle, and a server that notes what it loads."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect

PIXEL = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGA"
    "hKmMIQAAAABJRU5ErkJggg=="
)
HARMLESS = f"""a < b and List<String>

```html
<script>inCode()</script>
```

| x |
|---|
| cell |

![dot]({PIXEL}) <svg width="9" height="9"><circle cx="4" cy="4" r="4" fill="red"/></svg>"""


def hostile(url):
    return "\n\n".join(
        [
            f"<script>window.hacked=1</script><img src={url}/img onerror='window.hacked=1'>",
            f'<iframe srcdoc="<script>parent.hacked=1</script>" src="{url}/frame"></iframe>',
            f"<style>@import url({url}/css); body {{ opacity: 0.5 }}</style>",
            f'<form action="{url}/form"><input name="hostile"></form>',
            '<div style="position:fixed;inset:0" class="position-fixed modal">over</div>',
            '<a href="javascript:window.hacked=1">link</a> [md](javascript:window.hacked=1)',
            f'![x]({url}/md) <p style="background:url({url}/bg);color:red">red</p>',
            f'<svg><image href="{url}/svg"/><rect fill="url({url}/fill)" onload="hacked=1"/></svg>',
            f'<shiny-aside url="{url}" icon="{url}/icon">aside</shiny-aside>',
            f"<thinking>\n<img src={url}/thought>\n</thinking>",
            f"{'`' * 30}\n<img src={url}/fence>\n{'`' * 3}\n\n<subagent-card>own</subagent-card>",
            f"{'`' * 30}\n\n<b>bold</b>",
        ]
    )


def expect_inert(page, within):
    """Opens all that can be opened, and finds nothing that runs, loads or restyles."""
    closed = within.locator("button[aria-expanded=false]:visible")
    while closed.count():
        closed.first.click()
    within.evaluate("root => root.querySelectorAll('details').forEach(d => d.open = true)")
    unsafe = (
        "script, iframe, style, form, image, [name=hostile], img[src^=http], [onerror], [onload], "
        "[href^=javascript], [style*=fixed], [style*='url('], [fill*='url('], .position-fixed, "
        "subagent-card:not([data-delegation])"
    )
    expect(within.locator(unsafe)).to_have_count(0)
    assert page.evaluate("[window.hacked, getComputedStyle(document.body).opacity]") == [None, "1"]


def expect_harmless_shown(within):
    expect(within).to_contain_text("a < b and List<String>")
    expect(within.locator("pre", has_text="<script>inCode()</script>").last).to_be_visible()
    expect(within.get_by_role("cell", name="cell", exact=True).last).to_be_visible()
    expect(within.get_by_alt_text("dot").last).to_have_js_property("naturalWidth", 1)
    expect(within.locator("circle[fill=red]").last).to_be_visible()


class LoadRecorder(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.loads = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.loads.append(self.path)
        self.send_error(404)

    def log_message(self, *_):
        pass

"""The app in Chromium, behind the real Shiny Server."""

import html
import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ..support.connect import NAMING_A_WORKER, Proxy
from ..support.model_server import Call, delegate
from ..support.rendering import LoadRecorder
from ..support.shiny_server import ShinyServer
from ..support.waiting import until

APPS = Path(__file__).parents[1] / "browser/apps"

# What would follow if a model's markup ever got past the cleaner.
INJECT = """() => new Promise(done => {
    document.body.append(Object.assign(document.createElement("script"), {text: "ran = 1"}));
    document.body.insertAdjacentHTML("beforeend", "<img id=bad src=data:, onerror='ran = 1'>");
    bad.addEventListener("error", () => done(window.ran));
})"""

# Another site's page, which does all that ours does to connect.
INTRUDE = """url => new Promise(done => {
    const path = `__sockjs__/n=${location.port}/0/x/websocket`;
    const socket = new WebSocket(url.replace("http", "ws") + path);
    const inputs = {chat_history_browser_token: "any", chat_history_url_id: ""};
    const init = JSON.stringify({method: "init", data: inputs});
    let seen = "";
    socket.onmessage = ({data}) => {
        seen += data;
        if (data === "o") socket.send(JSON.stringify(["0#0|o|", `1#0|m|${init}`]));
        const ticket = data.match(/subagents-ticket\\W+?"([\\w-]+)/)?.[1];
        const post = {method: "POST", mode: "no-cors"};
        if (ticket) fetch(`${url}subagents-ticket?ticket=${ticket}`, post);
        if (data.includes("history_update") || data.includes("0|c|")) done(seen);
    };
    socket.onclose = () => done(seen);
})"""


@pytest.fixture
def host(tmp_path, model):
    servers = []

    def start(file="team.py", env=None, **options):
        servers.append(ShinyServer(tmp_path, APPS / file, env=model.env() | (env or {}), **options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.stop()
        assert "Traceback" not in server.log, server.log


TOTALS = (
    '[{"region":"north","n":4,"p":3.2e-12,"day":"2025-03-01"},'
    '{"region":"south","n":2,"p":0.5,"day":"2025-02-27"}]'
)
CODE = """\
password = os.getenv("DB_PASSWORD")
def connect(api_key: Optional[str] = None):
    return login(password=password, token=os.environ["TOKEN"])"""
KEY = "sk-proj-" + "q7Hx2LmP9vRt4Yw8Zb3Nc6Df" * 2


def test_real_work_arrives_and_reopens_unchanged_and_a_key_is_masked(host, visit, model):
    def report(results):
        return f"```json\n{results[0]}\n```\n\n```python\n{CODE}\n```\n\nThe key is {KEY}."

    model.script = {
        "Go": [delegate("analyst", "Sum the sales."), "Finished."],
        "Sum the sales.": [Call("totals", {}), report],
    }
    expected = report([TOTALS]).replace(KEY, "[masked]")
    server = host("analyst.py")
    tab = visit(server.url)
    tab.ask("Go", "Finished.")
    assert expected in model.asked("Go")[-1]["messages"][-1]["content"]

    address = tab.page.url
    tab.page.goto("about:blank")
    server.restart()
    tab.go(address)
    tab.open_panel()
    tab.pick("Sum the sales.")
    for text in (TOTALS, CODE, "The key is [masked]."):
        expect(tab.transcript).to_contain_text(text)

    exports = {name: tab.export(name).read_text() for name in ("JSON", "Markdown", "Web page")}
    assert json.dumps(expected) in exports["JSON"]
    for readable in (exports["Markdown"], html.unescape(exports["Web page"])):
        for line in (TOTALS, *CODE.splitlines(), "[masked]"):
            assert line in readable
    stored = server.stored_bytes().decode("latin-1")
    assert "3.2e-12" in stored
    for text in (stored, *exports.values(), *tab.frames):
        assert KEY[-20:] not in text

    model.script["Again"] = "The same."
    tab.page.keyboard.press("Escape")
    tab.ask("Again", "The same.")
    assert json.dumps(expected)[1:-1] in json.dumps(model.asked("Again"))


def test_uploads_exports_and_links_work_under_a_base_address(host, visit, model, context, tmp_path):
    model.script = {
        "Read this": [delegate("worker", "Summarise it.", attachments=[1, 2]), "Read."],
        "Summarise it.": "It is about pears.",
    }
    server = host()
    failures = []
    context.on("response", lambda r: r.status >= 400 and failures.append(r.url))
    with Proxy(tmp_path / "nginx", server.port, location=NAMING_A_WORKER) as proxy:
        tab = visit(proxy.url)
        assert tab.page.evaluate("worker") == "1a2b"
        assert tab.page.evaluate(INJECT) is None

        small = {"name": "small.pdf", "mimeType": "application/pdf", "buffer": b"%PDF" * 450_000}
        tab.page.locator("input[type=file]").first.set_input_files([small] * 7)
        expect(tab.page.get_by_text("exceed the 11.5 MB limit")).to_be_visible()
        tab.reload()
        tab.attach("large.bin", bytes(20_000_000), "application/octet-stream")
        tab.attach("notes.txt", b"pears are ripe\n" * 10_000)
        expect(tab.page.get_by_role("button", name="Remove large.bin")).to_be_visible()
        tab.ask("Read this", "Read.")
        told = json.dumps(model.asked("Summarise it."))
        assert (told.count("pears are ripe"), "file of 20 MB" in told) == (10_000, True)

        assert tab.page.url == f"{proxy.url}?shinychat_conversation_id={tab.conversation_id}"
        tab.reload()
        tab.open_panel()
        tab.pick("Summarise it.")
        for format in ("JSON", "Markdown", "Web page"):
            assert "It is about pears." in tab.export(format).read_text()
        tab.new()
        assert tab.page.url == proxy.url
    assert failures == []


def test_another_site_cannot_read_the_owners_history(host, visit, model, context):
    model.script["A private question"] = "Answered."
    server = host(env={"SUBAGENTS_OWNER": "me"})
    visit(server.url).ask("A private question", "Answered.")

    page = context.new_page()
    page.goto(f"{server.url}__assets__/shiny-server.css")
    assert "A private question" in page.evaluate(INTRUDE, server.url)
    with LoadRecorder() as other_site:
        page.goto(other_site.url)
        assert "A private question" not in page.evaluate(INTRUDE, server.url)
    until(lambda: f"A websocket from a page at '{other_site.url}' was refused" in server.log)


def test_it_works_where_a_network_allows_no_websocket(host, model, page):
    model.script = {"Go": [delegate("worker", "Work."), "Finished."], "Work.": "Done."}
    sockets = []
    page.on("websocket", lambda socket: sockets.append(socket))
    page.goto(host(disabled="websocket").url)
    expect(page.get_by_text("No conversations yet")).to_be_visible()
    expect(page.get_by_text("What can I hand off")).to_be_visible()
    page.get_by_role("textbox", name="Chat message").fill("Go")
    page.keyboard.press("Enter")
    expect(page.locator("#chat")).to_contain_text("Finished.")
    assert sockets == []

"""From an install and an empty folder to two users on a stand-in for Connect."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from ..support.apps import BIN, ROOT
from ..support.connect import OVER_SOCKJS, Proxy
from ..support.installs import OFFLINE, WHEELS, clean_venv, copy_project, run
from ..support.model_server import Call, delegate, echo
from ..support.shiny_server import ShinyServer
from ..support.waiting import until


def from_the_wheel(tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    return clean_venv(tmp_path / "venv", f"shiny-subagents[deploy] @ {wheel.as_uri()}")


def from_git(tmp_path):
    source = copy_project(tmp_path / "source")
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init"], ["add", "."], [*who, "commit", "-m", "test"]):
        run("git", *step, cwd=source)
    python = clean_venv(tmp_path / "venv")
    install = [BIN / "uv", "pip", "install", "--no-config", "--python", python, *OFFLINE]
    run(*install, f"shiny-subagents[deploy] @ git+{source.as_uri()}")
    return python


@pytest.fixture
def env(tmp_path):
    """The trial installs from the wheels that are here, and rsconnect looks for no new release."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("PIP_", "UV_", "PYTHON"))}
    return inherited | {
        "HOME": str(tmp_path),
        "PIP_CONFIG_FILE": os.devnull,
        "UV_NO_CONFIG": "1",
        "UV_OFFLINE": "1",
        "UV_FIND_LINKS": str(WHEELS),
        "UV_CACHE_DIR": run(BIN / "uv", "cache", "dir").strip(),
        "RSCONNECT_DISABLE_VERSION_CHECK": "1",
    }


@pytest.mark.parametrize("install", [from_the_wheel, from_git])
def test_a_new_app_is_deployed_and_replaced_in_the_middle_of_a_job(
    install, env, uploads, model, postgres_url, visit, new_context, tmp_path
):
    gate = model.gate()
    model.script = {
        "Say hello.": "Hello.",
        "Pears?": [delegate("clerk", "Count pears."), "It has begun."],
        "Count pears.": [Call("count_stock", {"item": "pear"}), [gate, "Three **pears**."]],
        "Apples?": [delegate("calculator", "Add."), echo],
        "Add.": "A dozen.",
    }
    command, mine = install(tmp_path).with_name("subagents"), tmp_path / "empty" / "mine"
    mine.parent.mkdir()
    run(command, "new", "mine", cwd=mine.parent, env=env)
    settings = model.env() | {"SUBAGENTS_STORE": postgres_url}
    (mine / ".env").write_text("".join(f"{name}='{value}'\n" for name, value in settings.items()))
    clerk = mine / "agents" / "clerk.md"
    clerk.write_text(clerk.read_text().replace("tools:", "background: true\ntools:"))
    (mine / "storage.py").write_text("raise SystemExit('This one is not the library.')")

    def deploy(*options):
        sent = [part for name in settings for part in ("-E", name)]
        server = ["--server", uploads.url, "--api-key", "test", "--no-verify"]
        run(command, "deploy", "mine", *server, *sent, *options, cwd=mine.parent, env=env)
        return uploads.unpack(tmp_path / "bundle")

    bundle = deploy()
    assert (len(model.asked("Say hello.")), uploads.variables) == (1, settings)
    assert not any(
        postgres_url.encode() in f.read_bytes() for f in bundle.rglob("*") if f.is_file()
    )
    python = clean_venv(tmp_path / "host", "-r", bundle / "requirements.txt")
    on_connect = uploads.variables | {"POSIT_PRODUCT": "CONNECT", "PYTHONDONTWRITEBYTECODE": ""}
    hosts = []
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        hosts.append(ShinyServer(tmp_path / name, bundle, env=on_connect, python=python).start())

    def browser(user, process):
        context, cookies = new_context(), {"user": user, "process": str(process)}
        context.add_cookies([{"name": k, "value": v, "url": proxy.url} for k, v in cookies.items()])
        return context

    try:
        with Proxy(tmp_path / "nginx", *(h.port for h in hosts), location=OVER_SOCKJS) as proxy:
            ann, bo = visit(proxy.url, browser("ann", 0)), visit(proxy.url, browser("bo", 1))
            ann.ask("Pears?", "It has begun.")
            bo.ask("Apples?", "A dozen.")
            gate.wait()
            addresses = ann.page.url, bo.page.url
            for tab in (ann, bo):
                tab.page.close()

            app = mine / "app.py"
            app.write_text(app.read_text().replace("My app", "Second release"))
            bundle = deploy("--no-check")
            with ThreadPoolExecutor() as threads:
                list(threads.map(ShinyServer.stop, hosts))
            for host in hosts:
                host.replace(bundle)
                host.start()
            gate.open()
            assert (uploads.contents_made, len(uploads.bundles)) == (1, 2)

            ann, bo = (visit(addresses[0], browser(*who)) for who in (("ann", 1), ("bo", 0)))
            expect(ann.page).to_have_title("Second release")
            expect(ann.chat.locator("strong")).to_have_text(["pears"])
            until(lambda: hosts[0].statuses()[0] == {"Count pears.": "completed"})
            for tab, own, other in ((ann, "Pears?", "Apples?"), (bo, "Apples?", "Pears?")):
                assert (own in "".join(tab.frames), other in "".join(tab.frames)) == (True, False)
            assert ann.page.request.get(f"{proxy.url}health").json() == {
                "store": "ok",
                "jobs": "ok",
            }
    finally:
        for host in hosts:
            host.stop()
    assert not any("Traceback" in host.log for host in hosts)

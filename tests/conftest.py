import asyncio
import inspect
import os
import shutil

import pytest
from chatlas import ChatOpenAICompletions
from click.testing import CliRunner
from hypothesis import HealthCheck, Phase, settings

from subagents.app._cli import main
from subagents.runtime._threads import wait_for
from subagents.storage import open_store

from .support.apps import App
from .support.connect import Uploads
from .support.model_server import ModelServer
from .support.postgres import Postgres
from .support.services import Services
from .support.tab import Tab

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # Shrinking a state machine can take minutes.
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# No test may pick up the settings or the keys of whoever runs it.
OWN = ("SUBAGENTS_", "CHATLAS_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "PG")
HOSTS = ("CONNECT_", "POSIT_", "RSTUDIO_", "SHINYAPPS_", "RSCLOUD_", "LANGSMITH_", "LANGCHAIN_")
for name in list(os.environ):
    if name.startswith(OWN + HOSTS):
        del os.environ[name]

os.environ["PYTHON_DOTENV_DISABLED"] = "1"

# Nor may one reach a real service. Nothing can listen on port 0.
for name in ("WTTR", "OPEN_METEO", "GEOCODING", "DUCKDUCKGO", "GMAIL"):
    os.environ[f"SUBAGENTS_{name}_URL"] = "http://127.0.0.1:0"
os.environ["SUBAGENTS_WEB_RESULTS"] = "false"

collect_ignore = [] if os.environ.get("REAL_MODEL_URL") else ["real_model"]

SLOW = (
    *("browser", "deploy", "models", "test_errors.py", "test_fixtures.py", "test_load.py"),
    *(
        "app/test_default_store.py",
        "app/test_nobody_held_up.py",
        "app/test_startup.py",
        "history/test_state_machine.py",
        "conversations/test_jobs.py",
    ),
    *("storage/test_contract.py", "tools/test_isolation.py", "tools/test_mcp.py"),
)

UNWANTED_IN_CHROMIUM = (
    # A whole Chromium draws its toolbar as a page, which is most of the work of opening a window.
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton"),
    "PreloadTopChromeWebUI",
    # Playwright turns these off, with a switch that ours replaces.
    *("AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades"),
    *("HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter", "PaintHolding"),
    *("SuppressFullscreenFromUnfocusedView", "ThirdPartyStoragePartitioning", "AimEnabled"),
    *("AvoidCorsURLLoaderRestartOnRedirect", "OptimizationHints", "NetworkTimeServiceQuerying"),
    "PreconnectToSearch",
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out the slow tests.")


def pytest_xdist_auto_num_workers():
    """One more than the cores, since a test often waits for a server."""
    return os.cpu_count() + 1


def pytest_ignore_collect(collection_path, config):
    is_slow = any(collection_path.match(f"tests/{name}") for name in SLOW)
    return True if is_slow and config.getoption("quick") else None


def pytest_collection_modifyitems(items):
    """The longest come first, so that no worker is left alone with them at the end."""
    longest = ("tests/deploy/", "tests/test_load.py")
    items.sort(key=lambda item: not item.nodeid.startswith(longest))


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Async tests run on the scripts' loop, since Playwright holds the main thread's."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    test = pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names})
    wait_for(asyncio.wait_for(test, 60))
    return True


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """The default store and the key file of whoever runs the tests are never opened."""
    for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME"):
        os.environ[name] = str(tmp_path_factory.mktemp(name))


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server
    assert server.violations == []


@pytest.fixture
def client(model):
    chat = ChatOpenAICompletions(
        base_url=model.url, api_key="test", model="test-model", kwargs={"max_retries": 0}
    )
    yield chat
    wait_for(chat.close_async())


@pytest.fixture
def services(monkeypatch):
    with Services() as server:
        for name, value in server.env().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def uploads():
    with Uploads() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'store.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def either_url(request):
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def store_url(sqlite_url):
    return sqlite_url


@pytest.fixture
def store(store_url):
    opened = open_store(store_url)
    yield opened
    opened.close()


@pytest.fixture
def cli(store_url, monkeypatch):
    """Runs `subagents` on the test's store, and returns what it printed."""
    monkeypatch.setattr(os, "environ", os.environ | {"SUBAGENTS_STORE": store_url})

    def invoke(*arguments, code=0, **options):
        result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return result.output

    return invoke


@pytest.fixture
def serve(tmp_path):
    """Starts an app in a process of its own. Its log must have no traceback, as a rule."""
    apps = []

    def start(*args, **options):
        apps.append(App(tmp_path, *args, **options))
        return apps[-1].start()

    yield start
    for app in apps:
        app.stop()
    for app in apps:
        assert app.meets_faults or "Traceback" not in app.log, app.log


@pytest.fixture
def visit(context):
    """Opens a tab. The tabs of a test share a browser, unless given another."""
    tabs = []

    def open_tab(url, browser=context):
        tabs.append(Tab(browser.new_page(), url))
        return tabs[-1]

    yield open_tab
    assert [error for tab in tabs for error in tab.errors] == []


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    found = shutil.which("chromium") or shutil.which("chromium-browser")
    if not found:
        return browser_type_launch_args
    switch = f"--disable-features={','.join(UNWANTED_IN_CHROMIUM)}"
    return {**browser_type_launch_args, "executable_path": found, "args": [switch]}


@pytest.fixture(scope="session")
def browser_context_args(browser_context_args):
    return {**browser_context_args, "viewport": {"width": 1400, "height": 900}}

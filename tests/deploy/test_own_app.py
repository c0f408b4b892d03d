"""`subagents new`, and what `subagents deploy` puts in a bundle or refuses."""

import json
import subprocess
import sys

import pytest

from subagents import SubagentsError
from subagents.deploy import Bundle, _trial
from subagents.storage import open_store

from ..support.apps import BIN, ROOT
from ..support.installs import run
from ..support.model_server import Status

KEY = "sk-proj-" + "q7Hx2LmP9vRt4Yw8Zb3Nc6Df" * 2
OWN = {"agents/clerk.md", "app.py", "requirements.txt", "storage.py", "tools.py"}


@pytest.fixture
def mine(cli, tmp_path):
    cli("new", tmp_path / "my app")
    return tmp_path / "my app"


@pytest.fixture
def deploy(cli, mine):
    return lambda *options, **expected: cli("deploy", mine, *options, **expected)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def listed(output):
    return {line for line in output.splitlines() if not line.startswith(("subagents", "Warning"))}


def test_a_new_app_passes_its_test_answers_and_is_never_overwritten(mine, cli, serve, visit):
    assert "1 passed" in run(BIN / "pytest", cwd=mine)
    visit(serve(flags=["--app", str(mine / "app.py")]).url).ask("What is 42 * 17 + 8?", "722")
    (mine / "tools.py").unlink()
    assert "already has app.py, agents/clerk.md" in cli("new", mine, code=1)
    assert not (mine / "tools.py").exists()


def test_its_own_files_go_and_what_is_private_is_named_and_stays(mine, deploy):
    goes = ["www/logo é.svg", "data/sales.csv", "skills/a/SKILL.md", "pkg/tokens.py", "pkg/env.py"]
    goes += ["skills/test/SKILL.md", "data/test/a.csv", "www/node_modules/a/b.js"]
    silent = [".env", ".shinychat/a/turns.jsonl", "tests/data.csv", "env/pyvenv.cfg", "env/lib.py"]
    named = ["token.json", "prod.env", "chats/c1/turns.jsonl", "secrets/a.txt"]
    write(mine, dict.fromkeys([*goes, *silent, *named, "big.bin", ".claude/agents/a.md"], "A=1"))
    export = '{\n  "format": "shiny-subagents-export"}'
    write(mine, {"notes.txt": f"Use {KEY}.", "run.json": export})
    open_store(f"sqlite:///{mine}/innocent.csv").close()
    (mine / "link.txt").symlink_to(mine / ".env")
    output = deploy("--list", "--exclude", "*.bin")
    assert listed(output) == OWN | set(goes)
    for name in (*named, "notes.txt", "run.json", "innocent.csv", "link.txt", ".claude/agents"):
        assert f"{name} is left out" in output

    more = listed(deploy("--list", "--include", ".claude/agents", "--include", "token.json"))
    assert more - listed(output) == {".claude/agents/a.md", "token.json", "big.bin"}
    for never in (".env", "innocent.csv", "link.txt"):
        assert "never bundled" in deploy("--list", "--include", never, code=1)
    assert "There is no" in deploy("--list", "--include", "..", code=1)


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"tools.py": "import pandas"}, [], "tools.py imports pandas, but requirements.txt lacks"),
        ({"tools.py": "def f():\n from PIL import Image"}, [], "lacks pillow"),
        ({"tools.py": "import nowhere.at_all"}, [], "imports nowhere, but no package"),
        ({"tools.py": "import test_app"}, [], "Add --include test_app.py"),
        ({"tools.py": "import ("}, [], "tools.py is not valid Python"),
        ({"tools.py": f"KEY = '{KEY}'"}, [], "tools.py seems to hold a key"),
        ({"subagents/a.py": ""}, [], "would hide the library"),
        ({"requirements.txt": "shiny-subagents==0.0.1"}, [], "is installed to be bundled"),
        ({"requirements.txt": "shiny-subagents[postgress]"}, [], "no extra 'postgress'"),
        ({"requirements.txt": "-r requirements.txt"}, [], "in a circle"),
        ({"requirements.txt": f"a @ git+https://{KEY}@example.com/a"}, [], "holds a key"),
        ({"requirements.txt": "-e ../beside"}, [], "will not have ../beside"),
        ({}, ["-E", "NOT_SET_ANYWHERE"], "has no value"),
        ({}, ["-E", "SUBAGENTS_AGENTS_DIR=.agents"], "Add --include .agents"),
    ],
)
def test_a_mistake_is_named(mine, deploy, files, options, said):
    write(mine, files)
    output = deploy("--list", *options, code=1)
    assert (said in output, KEY in output) == (True, False)


BESIDE = {
    **{"my list.txt": "pandas", "sub/a.txt": "-c pins.txt", "sub/pins.txt": "pandas<9"},
    **{"wheels/a.whl": "", ".hidden/a.whl": ""},
}


@pytest.mark.parametrize(
    "line",
    [
        'a[b] >= 1 ; sys_platform == "win32"',
        "a==${VERSION}",
        "a @ https://example.com/a.zip#sha256=ab",
        "git+https://example.com/shiny-subagents/plugin.git@v1",
        "-i https://example.com/shiny-subagents/simple",
        "--no-index --find-links=wheels",
        "-e .[test] --config-settings a=b",
    ],
)
def test_a_line_that_pip_takes_is_kept(mine, line):
    write(mine, BESIDE | {"requirements.txt": line})
    assert Bundle(mine, [], []).requirements.lines == [line]


@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("# in C:\\apps\\\npandas", "pandas"),
        ("pandas\\\n>=2\\ \n,<9 \\", "pandas>=2,<9"),
        ('-r\t"my list.txt"', "pandas"),
        (r"-r sub\a.txt", "-c sub/pins.txt"),
        (r".\wheels\a.whl", "./wheels/a.whl"),
    ],
)
def test_a_line_is_sent_as_it_was_meant(mine, written, sent):
    write(mine, BESIDE | {"requirements.txt": written})
    assert Bundle(mine, [], []).requirements.lines == [sent]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("shiny-subagents, pandas", "one package on a line"),
        ("pandas=2.2.0=py311_0", "cannot read 'pandas=2.2.0=py311_0' in requirements.txt"),
        ("pandas\u200b", r"'pandas\u200b'"),
        (f"--indexurl https://{KEY}@example.com", "Check the option's name"),
        (
            "--index-url\xa0https://bob:hunter2x9@example.com",
            r"--index-url\xa0https://bob:[masked]@",
        ),
        ("--extra-index-url:https://bob:hunter2x9@example.com", "the space after it"),
        (r"-i https://CORP\bob:hunter2x9@example.com", "holds a key or a password"),
        ("PIP_TOKEN=hunter2x9", "one package on a line"),
        ("-r my list.txt", "in quotes"),
        ("-r https://example.com/a.txt", "includes a URL"),
        ("--require-hashes", "hashes"),
        ("shiny-subagents==0.0.1 \\\n  --hash=sha256:ab", "hashes"),
        (r"-e C:\code\lib", "will not have C:/code/lib"),
        ("a[b, c] @ file:///work", "will not have file:///work"),
        ("-f /home/me/wheels", "will not have /home/me/wheels"),
        ("-c pins.txt", "pins.txt, which is not in"),
        (".hidden/a.whl", "Add --include .hidden/a.whl"),
    ],
)
def test_a_line_that_the_host_could_not_install_is_named(mine, deploy, line, said):
    write(mine, BESIDE)
    (mine / "requirements.txt").write_text(line, "utf-8")
    output = deploy("--list", code=1)
    assert (said in output, KEY in output, "hunter2x9" in output) == (True, False, False)


def test_pyproject_has_to_list_the_dependencies(mine, deploy):
    (mine / "requirements.txt").unlink()
    write(mine, {"pyproject.toml": '[tool.poetry.dependencies]\npandas = "^2"'})
    assert "no list of dependencies" in deploy("--list", code=1)
    write(mine, {"pyproject.toml": '[project]\ndependencies = ["pandas"]'})
    assert Bundle(mine, [], []).requirements.lines == ["pandas"]


@pytest.mark.parametrize(
    "library",
    [
        "Shiny-Subagents [Postgres]",
        "https://example.com/a/shiny-subagents/archive/main.zip[postgres]",
        "shiny_subagents[postgres] @ file:///somewhere/else.whl",
        "-e git+https://example.com/a/shiny-subagents.git#egg=shiny-subagents[postgres]",
        "./dist/shiny_subagents-0.2.0-py3-none-any.whl[postgres]  # as built",
    ],
)
def test_the_librarys_needs_take_its_place_in_the_requirements(mine, deploy, tmp_path, library):
    optional = "try:\n import nowhere\nexcept ImportError:\n pass\nimport pandas, numpy, yaml"
    write(
        mine, {"tools.py": optional, "unused.py": "import nowhere", "more.txt": "Pandas\nshiny>1"}
    )
    (mine / "requirements.txt").write_text(f"{library}\r\n-r more.txt\r\n", "utf-16")
    deploy("--output", tmp_path / "out", "--no-check")
    lines = (tmp_path / "out" / "requirements.txt").read_text().splitlines()
    assert lines[:2] == ["Pandas", "shiny>1"]
    assert not any("subagents" in line for line in lines if not line.startswith("#"))
    pinned = {line.partition("==")[0] for line in lines if "==" in line}
    assert {"chatlas", "psycopg[binary]", "shiny"} & pinned == {"chatlas", "psycopg[binary]"}
    assert "is there already" in deploy("--output", tmp_path / "out", "--no-check", code=1)


def test_a_good_app_is_not_refused_and_a_doubt_is_a_warning(mine, deploy):
    guarded = [
        "import sys, contextlib\nsys.path.insert(0, 'lib')\nimport helper",
        "if sys.platform == 'win32':\n import win32api",
        "with contextlib.suppress(ImportError):\n import nowhere",
    ]
    write(mine, {"tools.py": "\n".join(guarded), "lib/helper.py": ""})
    write(mine, {"config.yml": "password: Xk29sLq0vbT7zz"})
    assert "config.yml is in the bundle, and may hold a password" in deploy("--list")
    write(mine, {"tools.py": "import pandas", "requirements.txt": "shiny-subagents-tools==0.1.0"})
    assert "lacks pandas" in deploy("--output", mine / "bundle", "--no-check")
    assert "shiny-subagents-tools==0.1.0" in (mine / "bundle" / "requirements.txt").read_text()
    assert "bundle/" not in deploy("--list", "--no-check")


@pytest.mark.parametrize("example", ["dashboard", "report"])
def test_an_example_has_all_that_it_imports(cli, example):
    assert "app.py" in listed(cli("deploy", ROOT / "examples" / example, "--list"))


def test_a_manifest_lists_files_that_are_in_the_folder(mine, deploy):
    write(mine, {".env": "A=1"})
    for _ in range(2):
        deploy("--manifest", "--no-check")
    manifest = json.loads((mine / "manifest.json").read_text())
    own = {name for name in manifest["files"] if not name.startswith("subagents/")}
    assert own == OWN - {"requirements.txt"} | {"requirements-connect.txt"}
    assert manifest["python"]["package_manager"]["package_file"] == "requirements-connect.txt"
    assert all((mine / name).is_file() for name in manifest["files"])
    where = "import storage, subagents; print(storage.open_store.__name__, subagents.__file__)"
    assert (
        run(sys.executable, "-c", where, cwd=mine) == f"open_store {mine}/subagents/__init__.py\n"
    )
    assert listed(deploy("--list")) == OWN


def test_the_trial_tells_a_failed_reply_from_an_answer(serve, model, tmp_path):
    """Its install and its start are in test_three_commands.py."""
    app = serve(env=model.env())
    page = '<shiny-chat-container id="chat">'
    model.script[_trial.MESSAGE] = [Status(401, "Wrong key.")]
    with pytest.raises(SubagentsError, match=r"reply failed.*Wrong key.*Nothing was sent"):
        _trial._converse(f"127.0.0.1:{app.port}", page, app.log_file)
    model.script[_trial.MESSAGE] = "Hello."
    _trial._converse(f"127.0.0.1:{app.port}", page, app.log_file)


def test_the_library_runs_as_a_module():
    done = subprocess.run([sys.executable, "-m", "subagents", "--version"], capture_output=True)
    assert done.stdout.startswith(b"subagents, version")

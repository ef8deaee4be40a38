"""`adk-graphs new`: the project that it writes stands alone."""

import ast
import base64
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import chdir
from importlib.metadata import PackageNotFoundError, packages_distributions
from pathlib import Path
from uuid import uuid4

import httpx
import jwt
import pytest
import sqlalchemy as sa

import tutorial_kit
from adk_graphs import cli, new
from harness import find, free_port, in_process, missing, server, serving, slow

NAMES = [f"0{n}" for n in range(1, 9)]
NAMES += ["agent_tools", "conversation", "map_items", "observe", "remote_agents", "test_a_graph"]
EVERY_START = ["hello", *NAMES, "http_service"]


def graphs(*args):
    return in_process(cli.main, "adk-graphs", *args)


def project(name):
    assert graphs("new", "my project-1", "--from", name).returncode == 0
    return Path("my project-1").resolve()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def environment(**more):
    """A newcomer's: no model is chosen, `.env` is read, and this project is not on the path."""
    ours = ("PYTHON", "PYTEST", "ADK_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return env | {"HOME": os.getcwd()} | more


def run(folder, *command, **env):
    options = {"capture_output": True, "text": True, "stdin": subprocess.DEVNULL, "timeout": 300}
    result = subprocess.run(command, cwd=folder, env=environment(**env), **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def attached(data, mime_type):
    return {"inlineData": {"data": base64.b64encode(data).decode(), "mimeType": mime_type}}


def chat(python, folder, *parts, command="web", **env):
    """Each part to a new session of one of ADK's servers. Returns each stream of events."""
    port = free_port()
    arguments = [python, "-m", "google.adk.cli", command, "--port", port]
    with (
        serving(arguments, port, cwd=folder, env=environment(**env)),
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60) as client,
    ):
        assert client.get("/list-apps").json() == ["graph"]
        streams = []
        for part in parts:
            session = client.post("/apps/graph/users/u/sessions").json()["id"]
            message = {"role": "user", "parts": [part]}
            body = {"appName": "graph", "userId": "u", "sessionId": session, "newMessage": message}
            streams.append(client.post("/run_sse", json=body).raise_for_status().text)
        return streams


@pytest.fixture
def bare_python():
    """An environment that has only the generated requirements. .ci/run makes it."""
    return os.environ.get("TEST_NEW_PYTHON") or missing("needs TEST_NEW_PYTHON")


@pytest.fixture(scope="module")
def owners():
    return packages_distributions()


def test_every_script_that_can_stand_alone_is_offered():
    assert sorted(new.starts()) == sorted(map(find, EVERY_START))


def test_the_default_project_runs_and_passes_its_test():
    assert graphs("new", ".").returncode == 0
    assert graphs("check", ".").stdout.endswith(": no findings\n")
    assert "summary 3 nodes" in run(".", sys.executable, "graph/agent.py")
    assert "1 passed" in run(".", sys.executable, "-m", "pytest", "--disable-plugin-autoload")


@pytest.mark.parametrize("name", EVERY_START)
def test_a_project_has_or_requires_all_that_it_imports(name, owners):
    folder = project(name)
    pins = "".join(file.read_text() for file in folder.rglob("requirements*.txt"))
    listed = set(re.findall(r"(?m)^[\w-]+", pins.lower()))
    own = {path.stem for path in [*folder.glob("*"), *folder.glob("graph/*")]}
    # mcp and openai are optional, and the code that imports them says what to install.
    known = {*sys.stdlib_module_names, *own, "pydantic_core", "mcp", "openai"}
    for file in folder.rglob("*.py"):
        lazy = file.match("tutorial_kit/__init__.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level and not lazy:
                for module in [node.module] if node.module else [a.name for a in node.names]:
                    target = file.parents[node.level - 1].joinpath(*module.split("."))
                    assert target.with_suffix(".py").exists(), (file, module)
            elif isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                top = (getattr(node, "module", None) or node.names[0].name).split(".")[0]
                assert top in known or listed & set(map(str.lower, owners[top])), (file, top)


def test_the_kit_is_copied_as_it_is_but_for_what_finds_our_scripts():
    ours = Path(tutorial_kit.__file__).parent
    kit = project("02") / "graph/tutorial_kit"
    copied = {path.relative_to(kit): data for path, data in contents(kit).items()}
    assert all(data == (ours / name).read_bytes() for name, data in copied.items())
    left = {path.relative_to(ours) for path in ours.rglob("*.py")} - copied.keys()
    assert left == {Path("catalog.py"), Path("demo.py")}


def test_the_smallest_project_has_no_kit():
    folder = project("hello")
    assert not any(b"tutorial_kit" in data for data in contents(folder).values())
    pins = (folder / "graph/requirements.txt").read_text()
    assert re.findall(r"(?m)^([\w-]+)==\S+$", pins) == ["google-adk", "python-dotenv"]


def test_an_extra_that_is_not_installed_gets_a_range(monkeypatch):
    def version(name):
        if name == "a2a-sdk":
            raise PackageNotFoundError(name)
        return "1"

    monkeypatch.setattr(new, "version", version)
    pins = (project("remote_agents") / "graph/requirements.txt").read_text()
    assert "a2a-sdk[http-server]>=1,<2\n" in pins


@pytest.mark.parametrize("name", EVERY_START)
def test_a_project_names_its_own_files_and_says_how_to_check_it(name):
    folder, script = project(name), find(name)
    for file in "graph/agent.py", "test_graph.py", "service.py":
        text = (folder / file).read_text("utf-8") if (folder / file).exists() else ""
        assert not re.search(rf"\b{script.stem}(\.py|:)|(visits|tickets)[./]agent", text), file
    readme = (folder / "README.md").read_text("utf-8")
    program, *arguments = shlex.split(re.search(r"(?m)^.* check graph$", readme)[0])
    assert (Path(program).exists(), "no login" in readme) == (True, True)
    assert ("adk deploy cloud_run" in readme) == (name != "http_service")
    with chdir(folder):
        assert graphs(*arguments).stdout.endswith(": no findings\n")


@pytest.mark.parametrize("mine", ["README.md", ".gitignore", "test_graph.py", "graph/notes.txt"])
def test_nothing_is_overwritten_or_half_written(mine):
    Path("here", mine).parent.mkdir(parents=True)
    Path("here", mine).write_text("mine")
    result = graphs("new", "here")
    assert (result.returncode, f"already has {Path(mine).parts[0]}" in result.stderr) == (2, True)
    assert contents("here") == {Path("here", mine): b"mine"}


def test_a_second_run_and_a_dangling_link_change_nothing():
    before = contents(project("02"))
    assert graphs("new", "my project-1", "--from", "06").returncode == 2
    assert contents(Path("my project-1").resolve()) == before
    Path("README.md").symlink_to("elsewhere")
    assert (graphs("new", ".").returncode, Path("elsewhere").exists()) == (2, False)


def test_other_files_may_be_there():
    Path(".env").write_text("mine")
    assert (graphs("new", ".").returncode, Path(".env").read_text()) == (0, "mine")


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (["x", "--from", "09"], "01 to 08"),
        (["x", "--from", "lab_intake"], "01 to 08"),
        (["x", "--from", "ma"], "adk-graphs list"),
        (["file"], "is a file"),
    ],
)
def test_bad_input_gets_one_line(args, words):
    Path("file").write_text("mine")
    result = graphs("new", *args)
    assert (result.returncode, words in result.stderr, result.stderr.count("\n")) == (2, True, 1)
    assert contents(".") == {Path("file"): b"mine"}


@pytest.mark.parametrize("name", NAMES)
def test_with_only_its_requirements_a_project_runs_passes_and_is_served(bare_python, name):
    folder = project(name)
    played = run(folder, bare_python, "graph/agent.py")
    assert ("Offline model" in played, "has no rule" in played) == (True, False)
    assert re.search(r"\d+ passed", run(folder, bare_python, "-m", "pytest"))
    (folder / ".env").write_text("ADK_MODEL=offline")
    text, image = attached(b"1: A zebra crashes", "text/plain"), attached(b"GIF", "image/gif")
    typed, *files = chat(bare_python, folder, {"text": "1: A zebra crashes"}, text, image)
    for events in typed, files[0]:
        sent = [json.loads(line.removeprefix("data: ")) for line in events.splitlines() if line]
        keys = {key for event in sent for key in event}
        assert keys & {"content", "error", "errorCode"} == {"content"}, events
    assert ("zebra" in files[0], "cannot read" in files[1]) == ("zebra" in typed, True)


def test_the_smallest_project_needs_only_adk(bare_python):
    folder = project("hello")
    assert "I was sent: What is a graph?" in run(folder, bare_python, "graph/agent.py")
    texts = [{"text": text} for text in ("Why?", " ", "x" * 20_001)]
    typed, empty, long, file = chat(bare_python, folder, *texts, attached(b"Why?", "text/plain"))
    assert ("is empty" in empty, "limit is 20,000" in long) == (True, True)
    assert ("I was sent: Why?" in typed, "cannot read attached" in file) == (True, True)
    assert "I was sent" not in file
    (folder / ".env").write_text("GOOGLE_API_KEY=x\nGOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9")
    assert "1 passed" in run(folder, bare_python, "-m", "pytest")


def test_the_bare_environment_lacks_this_project(bare_python):
    code = "import importlib.util as u; print(u.find_spec('tutorial_kit'), u.find_spec('tqdm'))"
    assert run(".", bare_python, "-c", code) == "None None\n"


@pytest.mark.parametrize("name", ["06", "map_items"])
def test_what_adk_deploy_ships_needs_a_key_and_says_so(bare_python, name):
    """It copies the one folder into `agents`, and starts `adk api_server` there."""
    shutil.copytree(project(name) / "graph", "agents/graph")
    [events] = chat(bare_python, "agents", {"text": "1: It crashes"}, command="api_server")
    assert "needs a key" in events.strip().splitlines()[-1]
    assert '"modelVersion"' not in events


def test_the_service_plays_passes_and_does_not_start_without_a_key(bare_python):
    folder = project("http_service")
    assert "An engineer is coming today." in run(folder, bare_python, "service.py")
    assert "1 passed" in run(folder, bare_python, "-m", "pytest")
    [events] = chat(bare_python, folder, {"text": "It crashes"}, ADK_MODEL="offline")
    assert "Shall we book" in events
    with pytest.raises(AssertionError, match="needs a key"):
        run(folder, bare_python, "-m", "uvicorn", "service:api", "--port", str(free_port()))


@pytest.fixture
def image(bare_python):
    """What `docker build` would make: a folder, the environment and the command that starts it."""
    folder = project("http_service")
    (folder / ".env").write_text("ADK_MODEL=never-shipped")
    Path("app").mkdir()
    for name in re.findall(r"(?m)^!(.+)", (folder / ".dockerignore").read_text()):
        for path in folder.glob(name):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, Path("app", path.name))
    dockerfile = (folder / "Dockerfile").read_text().replace("\\\n", "")
    env = dict(re.findall(r"(?m)^ENV (\w+)=(.*)", dockerfile))
    env |= {"PATH": f"{Path(bare_python).parent}{os.pathsep}{os.defpath}", "ADK_MODEL": "offline"}
    [install], [start] = (re.findall(f"(?m)^{word} (.*)", dockerfile) for word in ("RUN", "CMD"))
    run("app", "sh", "-c", install, **env, PIP_NO_INDEX="1")  # .ci/run has fetched the packages
    start = ["sh", "-c", start.replace("0.0.0.0", "127.0.0.1")]
    return start, env | {"PORT": str(free_port())}


@pytest.fixture
def postgres():
    url = sa.make_url(server("TEST_POSTGRES_URL"))
    engine = sa.create_engine(url.set(drivername="postgresql+psycopg"), poolclass=sa.NullPool)
    name = f"new_{uuid4().hex}"
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        db.execute(sa.text(f"CREATE DATABASE {name}"))
        yield url.set(database=name).render_as_string(hide_password=False)
        db.execute(sa.text(f"DROP DATABASE {name} WITH (FORCE)"))


@slow
def test_the_dockerfiles_commands_serve_on_postgresql_with_a_real_login(image, postgres):
    start, env = image
    with pytest.raises(AssertionError, match="DATABASE_URL"):
        run("app", *start, **env)
    env["DATABASE_URL"] = postgres
    with pytest.raises(AssertionError, match="A real login is needed"):
        run("app", *start, **env)

    env |= {"JWT_SECRET": "s" * 32, "JWT_ISSUER": "i", "JWT_AUDIENCE": "a"}
    claims = {"sub": "al", "iss": "i", "aud": "a", "exp": time.time() + 900}
    token = jwt.encode(claims, jwt.Key.load(env["JWT_SECRET"], "HS256"))
    headers, port = {"Authorization": f"Bearer {token}"}, int(env["PORT"])
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60) as client:
        with serving(start, port, cwd="app", env=environment(**env)):
            assert client.get("/inbox", headers={"Authorization": "Bearer al"}).status_code == 401
            first_line = client.post("/runs", json={"text": "It crashes"}).text.splitlines()[0]
        with serving(start, port, cwd="app", env=environment(**env)):
            path = f"/runs/{json.loads(first_line)['run']}"
            [pause] = client.get(path).json()["pauses"]
            ended = client.put(f"{path}/answers/{pause['id']}", json={"book": True}).json()
    assert (ended["status"], ended["replies"][-1]) == ("done", "Your visit is booked.")
    assert not [*Path("app").glob("*.db*"), *Path("app").glob(".env")]


def test_a_projects_extras_work():
    python = os.environ.get("TEST_EXTRAS_PYTHON") or missing("needs TEST_EXTRAS_PYTHON")
    graphs("new", "tools", "--from", "agent_tools")
    assert "two years" in run("tools", python, "graph/agent.py", "--mcp", "Is there a warranty?")
    command = ["eval", "graph", "evals/tickets.evalset.json"]
    report = run(
        project("test_a_graph"), python, "-m", "google.adk.cli", *command, ADK_MODEL="offline"
    )
    assert re.search(r"passed: 3\s+Tests failed: 0", report)

import contextlib
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, CALLSIGHT, Compiler, need_root
from injected import Scene
from network import Lan
from running import Stage
from terminals import Screen

# Where a thread is pre-empted differs from run to run. The tests of those events unset this.
os.environ["CALLSIGHT_NO_EVENT"] = "1"

# A shell's background job ignores these, and so would every process that a test starts.
for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    return Compiler((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "programs")


@pytest.fixture(autouse=True)
def own_directory(tmp_path, tmp_path_factory, monkeypatch):
    """Each test runs in an empty directory, with none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in ("PAGER", "LESS", "NO_COLOR", "SUDO_UID", "SUDO_GID", "LD_PRELOAD",
                 "DEBUGINFOD_URLS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def orchard(build):
    """A small program with a fixed call tree."""
    return build("orchard.c", "-pg")


@pytest.fixture(scope="session")
def wanderer(build):
    return build("wanderer.c", "-g", "-pg")


@pytest.fixture(scope="session")
def plugins(build):
    return [build("wanderer_plugin.c", "-g", "-pg", "-shared", "-fPIC", f"-DINNER={name}_inner",
                  name=f"lib{name}.so") for name in ("first", "second")]


@pytest.fixture
def stage(build):
    """Runs programs and the commands that look into them, and ends them all afterwards."""
    stage = Stage(build.cache)
    yield stage
    stage.end()


@pytest.fixture
def lan(build, tmp_path_factory):
    """Runs senders, receivers and network namespaces, and ends them all afterwards."""
    lan = Lan(build, tmp_path_factory.mktemp("logs"))
    yield lan
    lan.end()


@pytest.fixture
def scene():
    """Runs programs and the recorders that attach to them, and ends them all afterwards."""
    with contextlib.closing(Scene()) as made:
        yield made


@pytest.fixture
def public(build, monkeypatch):
    """A current directory that anybody can use, with callsight and servant.c's program in it."""
    need_root()
    program = build("attach/servant.c", "-O2", "-pthread")
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o777)
        for path in CALLSIGHT, program, *BUILD.glob("libcallsight*.so"):
            shutil.copy(path, directory)
        monkeypatch.chdir(directory)
        monkeypatch.setenv("XDG_CACHE_HOME", directory)
        yield Path(directory)


@pytest.fixture
def screen(tmp_path_factory):
    opened = Screen(tmp_path_factory.mktemp("tmux") / "socket")
    yield opened
    opened.tmux("kill-server", status=None)

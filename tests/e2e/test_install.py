"""`meson install` and the Debian package, each from a clone that is then deleted.

A build takes minutes, so there are two: the installed one has no feature, and the package has all.
"""
import contextlib
import functools
import os
import pty
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import NOBODY, ROOT, counts, need, need_root, run
from kernel_lab import WITH_EVENTS

pytestmark = pytest.mark.slow

BUILD_TIME = 3600
SYSTEM_PATH = "/usr/bin:/bin:/usr/sbin:/sbin"
FEATURES = "python lua tui bpf kernel tls java perl php tcl".split()
RUNTIMES = {f"libcallsight{kind}.so" for kind in ("", "-allocator", "-injected", "-languages")}

# Each calls `leaf` three times.
SCRIPTS = {
    "python3": ("three.py", "def leaf(): pass\nfor _ in range(3): leaf()\n"),
    "ruby": ("three.rb", "def leaf; end\n3.times { leaf }\n"),
    "perl": ("three.pl", "sub leaf { 1 }\nleaf() for 1..3;\n"),
    "php": ("three.php", "<?php function leaf() {}\nleaf(); leaf(); leaf();\n"),
    "tclsh": ("three.tcl", "proc leaf {} {}\nleaf; leaf; leaf\n"),
    "java": ("Three.java", "class Three { static void leaf() {}\n"
             "public static void main(String[] a) { leaf(); leaf(); leaf(); } }\n"),
}


def tool(*command, env=None, **options):
    return run(*command, timeout=BUILD_TIME, env={"PATH": SYSTEM_PATH, **(env or {})}, **options)


@contextlib.contextmanager
def checkout():
    """A clone of the working tree as it is, committed or not."""
    if not (ROOT / ".git").exists():
        pytest.skip("the tests are not run from a git checkout")
    git = [need("git"), "--git-dir", Path("origin.git").resolve(), "--work-tree", ROOT]
    run(*git, "init")
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "-mAll")
    run("git", "clone", Path("origin.git").resolve().as_uri(), "the checkout")
    yield Path("the checkout").resolve()
    for folder in "the checkout", "origin.git":
        shutil.rmtree(folder)


@pytest.fixture
def home(build):
    """A folder that any user can work in, with the programs to trace."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        folder.chmod(0o777)
        for program, flags in {"hooked": ["-pg"], "plain": [], "static": ["-static"]}.items():
            shutil.copy(build("orchard.c", *flags), folder / program)
        for file, text in SCRIPTS.values():
            (folder / file).write_text(text)
        yield folder


class User:
    """Runs commands as an ordinary user, with `folders` first on PATH."""

    def __init__(self, home, *folders, through=()):
        self.through = through
        self.options = {"cwd": home, **(NOBODY if os.geteuid() == 0 and not through else {})}
        self.env = {"PATH": ":".join([*map(str, folders), SYSTEM_PATH]), "HOME": str(home),
                    "XDG_CACHE_HOME": str(home / "cache"), "TMPDIR": str(home), **WITH_EVENTS}

    def __call__(self, *command, **options):
        return run(*self.through, "env", *command, env=self.env, timeout=300, **self.options,
                   **options)

    def counts(self, *arguments, name="callsight"):
        """Records, and gives the report."""
        self(name, "record", *arguments)
        return counts(command=lambda *words: self(name, *words))

    def leaves(self, interpreter, *options):
        found = self.counts(*options, need(Path("/usr/bin", interpreter)), SCRIPTS[interpreter][0])
        return [calls for name, calls in found.items() if name.endswith("leaf")]


def check_main_job(user):
    assert user("id", "-u").stdout != "0\n"
    assert user.counts("./hooked")["pick"] == 4
    assert user.counts("-P", ".", "./plain")["pick"] == 4
    assert user.counts("-P", "pick", "./static")["pick"] == 4  # the runtime that is mapped by hand
    assert user.counts("--allocs", "./hooked")["pick"] == 4
    assert user.leaves("python3") == [3]
    assert user.counts("./hooked", name="uftrace")["pick"] == 4
    assert user("uftrace", "--version").stdout.split()[1:] == (
        "v" + user("callsight", "--version").stdout.split(" ", 1)[1]).split()
    assert re.search(r"leaf +3\n", user("pythoncalls", "--", "python3", "three.py").stdout)


def check_files(prefix):
    assert {path.name for path in prefix.glob("lib*/**/callsight/*.so")} == RUNTIMES
    for folder, place in {"scripts": "callsight", "docs": "doc/callsight",
                          "examples": "doc/callsight"}.items():
        assert ({path.name for path in (prefix / "share" / place / folder).iterdir()} ==
                {path.name for path in (ROOT / folder).iterdir() if path.is_file()})
    assert [path.name for path in (prefix / "bin").iterdir()] == ["callsight"]
    assert list(prefix.glob("share/man/man1/callsight-record.1*"))
    assert (prefix / "share/bash-completion/completions/callsight").exists()


def verdicts(user):
    """What doctor says of each feature."""
    section = user("callsight", "doctor").stdout.split("\n\n")[0]
    return dict(re.findall(r"^  (\w+) +(yes|no) ", section, re.M))


def check_absent_parts(user, prefix):
    assert verdicts(user) == dict.fromkeys(FEATURES, "no")
    assert re.search(r"calls, flow +no +this build", user("callsight", "doctor", "perl").stdout)
    assert user("callsight", "--version").stdout.endswith(" zstd perf sched )\n")

    scripts = prefix / "share/callsight/scripts"
    user("callsight", "record", "./hooked")
    with contextlib.ExitStack() as stack:
        terminal = [stack.enter_context(open(fd, "r+b", 0)) for fd in pty.openpty()][1]
        for feature, words in [
            ("python", ["script", "-S", scripts / "slowest.py"]),
            ("python", ["record", "-S", scripts / "leaks.py", "./hooked"]),
            ("lua", ["script", "-S", scripts / "gaps.lua"]),
            ("tui", ["tui"]),
            ("tui", ["top", "./hooked"]),
            ("kernel", ["record", "-k", "./hooked"]),
            ("kernel", ["record", "--syscalls", "./hooked"]),
            ("tls", ["recv", "--token-file", "three.py"]),
            ("tls", ["record", "--host", "127.0.0.1", "--token-file", "three.py", "./hooked"]),
            *((name.removesuffix("sh"), ["record", name, SCRIPTS[name][0]])
              for name in ("java", "perl", "php", "tclsh") if shutil.which(name, path=SYSTEM_PATH)),
        ]:
            said = user("callsight", *words, status=1, stdin=terminal, stdout=terminal).stderr
            assert re.search(rf"this build has no .*\n +install .* -D{feature}=enabled", said)
    # The shell is the process to look into.
    for words in "calls -S", "flow", "objnew -l c", "record --via=bpf --attach":
        said = user("sh", "-c", f"callsight {words} $$; exit $?", status=1).stderr
        assert "this build has no BPF probes" in said and "-Dbpf=enabled" in said
    # None of those has cost the trace.
    assert counts(command=lambda *words: user("callsight", *words))["pick"] == 4


def test_meson_install_with_no_feature(home):
    prefix, moved = home / "a prefix", home / "moved"
    with checkout() as source:
        tool(need("meson"), "setup", "--prefix", prefix, "--buildtype=plain",
             "-Dauto_features=disabled", "build", cwd=source)
        tool("meson", "install", "-C", "build", cwd=source)
        headers = tool("ninja", "-C", "build", "-t", "deps", cwd=source).stdout
    assert "/libelf.h" in headers
    assert not re.search(r"/usr/\S*/(bpf/|trace|openssl|n?curses|python|lua|jvm|perl|php|tcl)",
                         headers)
    assert "bpf" not in run("ldd", prefix / "bin/callsight").stdout

    check_files(prefix)
    user = User(home, prefix / "bin", prefix / "libexec/callsight")
    check_main_job(user)
    check_absent_parts(user, prefix)
    for trace in (ROOT / "tests/traces").glob("*/meta"):
        assert counts("-d", trace.parent, command=functools.partial(
            run, prefix / "bin/callsight")) == counts("-d", trace.parent) != {}

    prefix.rename(moved)
    check_main_job(User(home, moved / "bin", moved / "libexec/callsight"))


def configure_without(module, *options, status):
    """Configures as on a machine where pkg-config does not know the module."""
    Path("modules").mkdir()
    for folder in tool("pkg-config", "--variable=pc_path", "pkg-config").stdout.strip().split(":"):
        for file in Path(folder).glob("*.pc"):
            if file.stem != module:
                shutil.copy(file, "modules")
    return tool(need("meson"), "setup", *options, "build", ROOT, status=status, env={
        "PKG_CONFIG_LIBDIR": str(Path("modules").resolve()), "CMAKE": "false"}).stdout


@pytest.mark.parametrize("module, feature, package", [
    ("libbpf", "bpf", "libbpf-dev"), ("libtracefs", "kernel", "libtracefs-dev"),
    ("libdw", "tui", "libdw-dev"),
])
def test_what_is_needed_and_missing_names_its_package(module, feature, package):
    said = configure_without(module, "-Dauto_features=disabled", f"-D{feature}=enabled", status=1)
    assert re.search(rf"ERROR: .*install .*{package}", said)


def test_what_is_optional_and_missing_is_left_out():
    said = configure_without("luajit", status=0).split("  Features\n")[1]
    assert dict(re.findall(r"(\w+) *: (YES|NO)", said)) == {
        **dict.fromkeys(FEATURES, "YES"), "lua": "NO"}


@contextlib.contextmanager
def private_system(home):
    """Gives the words that run a command in a copy of this system, which vanishes afterwards."""
    Path("layers").mkdir()
    script = """mount -t tmpfs none layers && cd layers && mkdir upper work root &&
        mount -t overlay none -o lowerdir=/,upperdir=upper,workdir=work root &&
        for each in dev proc sys; do mount --rbind /$each root/$each || exit; done &&
        mkdir -p "root$0" && mount --bind "$0" "root$0" &&
        exec chroot root sh -c 'cd "$0" && echo ready && exec cat' "$0"
    """
    with subprocess.Popen([need("unshare"), "--mount", "--propagation=private", "sh", "-c", script,
                           home], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          env={"PATH": SYSTEM_PATH}) as holder:
        if not holder.stdout.readline():
            pytest.skip("an overlay of / cannot be mounted here")
        yield [need("nsenter"), f"--target={holder.pid}", "--mount", "--root", "--wd"]


def check_late_libraries(package):
    """The package must name each library that the command loads by itself."""
    fields = tool("dpkg-deb", "--field", package, "Recommends", "Suggests").stdout
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.c")
                      if path.relative_to(ROOT / "src").parts[0] not in ("runtime", "lang"))
    files = re.findall(r'(?:late_library_open|dlopen)\("(lib[^"]+)"', sources)
    assert "libssl.so.3" in files
    for file in *files, "libpython3.*.so.1.0":
        owner = tool("dpkg", "--search", f"*-linux-gnu/{file}").stdout.split(":")[0]
        assert owner.removesuffix("t64") in re.split(r"[\s,]+", fields)


def test_debian_package(home):
    need_root()
    for program in "dpkg-buildpackage", "dh", "lintian":
        need(program)
    with private_system(home) as inside:
        with checkout() as source:
            said = tool(source / "dev", "package").stdout
            package = Path(shutil.copy(*source.glob("build/package/callsight_*.deb"), home))
        assert not re.findall(r"^[EW]: .*", said, re.M)
        assert re.search(r"-flto.* -fstack-protector-strong.*src/runtime/calls\.c", said)
        check_late_libraries(package)
        tool("dpkg-deb", "--extract", package, "files")
        check_files(Path("files/usr"))
        assert Path("files/usr/share/zsh/vendor-completions/_callsight").exists()
        for file in Path("files/usr").glob("lib/**/*.so"):
            assert ".symtab" not in run("readelf", "--sections", "--wide", file).stdout

        tool(*inside, "dpkg", "--no-triggers", "--install", package)
        user = User(home, "/usr/libexec/callsight",
                    through=[*inside, "--setuid=65534", "--setgid=65534"])
        check_main_job(user)
        assert verdicts(user) == dict.fromkeys(FEATURES, "yes")
        for script in "slowest.py", "gaps.lua":
            assert "pick" in user("uftrace", "script", "-S",
                                  f"/usr/share/callsight/scripts/{script}", "100").stdout
        for interpreter in "ruby", "perl", "php", "tclsh":
            assert user.leaves(interpreter) == [3]
        assert user.leaves("java", "-F", "Three.*") == [3]

        tool(*inside, "dpkg", "--no-triggers", "--purge", "callsight")
        assert not tool(*inside, "find", "/usr", "-xdev", "-maxdepth", "4", "-name",
                        "*callsight*", "-not", "-path", "/usr/local/*").stdout

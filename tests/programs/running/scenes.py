import asyncio
import os
import sys
import threading
import time

now = time.monotonic_ns


def leaf():
    return 1


def work(times=1000):
    for _ in range(times):
        leaf()


def dive(depth, pause):
    time.sleep(pause)
    if depth > 1:
        dive(depth - 1, pause)


def recurse():
    start = now()
    dive(10, 0.01)
    return now() - start


def deep():
    sys.setrecursionlimit(400_000)
    dive_quickly(100_000)


def too_deep():
    sys.setrecursionlimit(400_000)
    dive_quickly(270_000)
    work()


def dive_quickly(depth):
    if depth > 1:
        dive_quickly(depth - 1)


def threads():
    workers = [threading.Thread(target=work, args=(20_000,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def thrower():
    raise ValueError


def middle():
    thrower()


def catcher():
    try:
        middle()
    except ValueError:
        pass


def throw():
    start = now()
    for _ in range(100):
        catcher()
    taken = now() - start
    time.sleep(0.05)
    leaf()
    return taken


def inner():
    os.write(1, b"waiting\n")
    os.read(0, 100)


def outer():
    inner()
    leaf()


def stuck(is_outermost=True):
    if not is_outermost:
        return time.sleep(0.01)
    stuck(False)
    stuck(False)
    inner()


def numbers():
    yield from range(3)


async def task():
    await asyncio.sleep(0.05)


def generators():
    start, slept = now(), 0
    for _ in numbers():
        before = now()
        time.sleep(0.02)
        slept += now() - before
    asyncio.run(task())
    return now() - start - slept


def define_and_call(name, file="made"):
    scope = {}
    exec(compile(f"def {name}(): pass", file, "exec"), scope)
    scope[name]()


def names():
    for name in ("a" * 1023 + "x", "a" * 1023 + "y", "größe_計算"):
        define_and_call(name)
    define_and_call("f", "d" * 1024)
    define_and_call("f", '=a,"b"\x1b[2J\n')


def overlong():
    define_and_call("a" + "é" * 600)


def many():
    for number in range(100_000):
        type(leaf)(leaf.__code__.replace(co_name=f"m{number}", co_filename="many"), {})()


def flood():
    work(100_000)


def system():
    for _ in range(500):
        os.getppid()


def fork():
    if os.fork() == 0:
        work()
        os.write(1, b"child %d\n" % os.getpid())
        os.read(0, 100)
        os._exit(0)
    os.wait()


def replace():
    os.execv("/bin/sh", ["sh", "-c", "echo done; read line"])


SCENES = {**globals(), "count": work, "middle": outer}
os.write(1, b"ready\n")
while line := os.read(0, 100):
    os.write(1, b"done %d\n" % (SCENES[str(line, "ascii").strip()]() or 0))

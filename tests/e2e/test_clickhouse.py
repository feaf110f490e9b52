"""Runs what docs/fleets.md says against a ClickHouse server, in a network namespace of its own."""
import csv
import json
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, CALLSIGHT, ROOT, callsight, need, run, table
from made_traces import write_hostile_names, write_values
from running import RUNTIMES
from waiting import read_line, wait_until

pytestmark = pytest.mark.slow

SERVER = RUNTIMES / "clickhouse" / "usr" / "sbin" / "clickhouse-server"
MANUAL = (ROOT / "docs" / "fleets.md").read_text()
CREATE, HOTTEST, SLOWEST_MACHINES, SLOW_CALLEES = re.findall(r"```sql\n(.*?)```", MANUAL, re.S)
LOAD = re.search(r"```sh\n(.*?)```", MANUAL, re.S)[1]
CONFIGURATION = """<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host>127.0.0.1</listen_host><tcp_port>9000</tcp_port><timezone>UTC</timezone>
  <path>database/</path><mark_cache_size>5368709120</mark_cache_size>
  <profiles><default/></profiles><quotas><default/></quotas>
  <users><default>
    <password/><networks><ip>127.0.0.1</ip></networks>
    <profile>default</profile><quota>default</quota>
  </default></users>
</yandex>"""
SERVICE = """#include <stdlib.h>
#include <unistd.h>
void parse(char first, const char *text) {}
void query(int pause) { usleep(pause); }
void handle_request(int pause) { parse('"', "a, 'b'\\n"); query(pause); }
int main(int count, char **words) { for (int i = 0; i < 9; i++) handle_request(atoi(words[1])); }
"""


class Database:
    def __init__(self, lan):
        if not SERVER.exists():
            pytest.skip("build/runtimes/clickhouse is missing; ./dev test --full unpacks it")
        self.machine = lan.machine()
        self.client = [*self.machine, need("clickhouse-client")]
        Path("server.xml").write_text(CONFIGURATION)
        server = lan.start(*self.machine, SERVER, "--config-file=server.xml")
        wait_until(lambda: server.poll() is not None or
                   run(*self.client, "--query", "SELECT 1", status=None).returncode == 0)
        assert server.poll() is None, server.messages
        self.ask(CREATE)
        Path("load.sh").write_text(LOAD)

    def ask(self, query):
        text = run(*self.client, "--format=JSONEachRow", "--query", query,
                   "--output_format_json_quote_64bit_integers=0").stdout
        return [json.loads(line) for line in text.split("\n") if line]


@pytest.fixture
def database(lan, monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}:{os.environ['PATH']}")
    return Database(lan)


def test_received_traces_are_loaded_and_queried(lan, database, build):
    Path("service.c").write_text(SERVICE)
    service = build(Path("service.c").resolve(), "-pg", "-g")
    receiver = lan.receiver("--run-cmd", "sh ../load.sh; echo $?", on=database.machine)
    for name, pause in (("web1", 0), ("web2", 50000), ("web3", 0)):
        run(*database.machine, CALLSIGHT, "record", *receiver.address, "-d", name, "-a", service,
            pause)
        assert read_line(receiver.stdout) == "0\n", receiver.messages

    report = table("-d", "in")
    hottest = database.ask(HOTTEST)
    assert hottest[0]["function"] == max(report, key=lambda name: report[name]["Self time"])
    assert {row["function"]: (row["calls"], row["self_ns"]) for row in hottest} == \
        {name: (row["Calls"], row["Self time"]) for name, row in report.items()}

    machines = database.ask(SLOWEST_MACHINES)
    assert machines[0]["trace"] == "web2" and len(machines) == 3
    for row in machines:
        own = table("-f", "call,total-max", "-d", f"in/{row['trace']}")["handle_request"]
        assert (row["calls"], row["max_ns"]) == (own["Calls"], own["Total max"])

    slow_calls = sum(int(line.split(",")[8]) > 1000000 for name in os.listdir("in") for line in
                     callsight("dump", "--format=csv", "-d", f"in/{name}").stdout.splitlines()
                     if ",handle_request," in line)
    assert slow_calls >= 9
    assert {row["function"]: row["calls"] for row in database.ask(SLOW_CALLEES)} == \
        {"query": slow_calls, "parse": slow_calls}
    replay = callsight("replay", "-d", "in/web1").stdout
    assert database.ask("SELECT DISTINCT arguments FROM calls WHERE function = 'parse'") == \
        [{"arguments": re.search(r"parse\((.*)\);", replay)[1]}]


@pytest.mark.parametrize("write", [write_hostile_names, write_values])
def test_every_field_arrives_as_it_was_written(database, write):
    write()
    run(*database.machine, "sh", "load.sh", env={"CALLSIGHT_TRACE": "callsight.data"})
    written = list(csv.DictReader(callsight("dump", "--format=csv").stdout.split("\n")))
    loaded = [{key: str(value) for key, value in row.items() if key != "trace"}
              for row in database.ask("SELECT * FROM calls")]
    assert written and sorted(loaded, key=str) == sorted(written, key=str)

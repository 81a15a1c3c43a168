# SPDX-License-Identifier: GPL-2.0
"""Follow doctor's advice to the letter, and see that it keeps its promise."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

POOL = Path("/proc/sys/vm/nr_hugepages")
PREEMPT = Path("/sys/kernel/debug/sched/preempt")
FEATURES = PREEMPT.with_name("features")
KEPT = Path("/etc/sysctl.d/99-postgresql-huge-pages.conf")
THP = Path("/sys/kernel/mm/transparent_hugepage")
RESTARTS = ["huge pages", "transparent huge pages"]


@pytest.fixture(autouse=True)
def forget_the_pool():
    yield
    KEPT.unlink(missing_ok=True)


@pytest.fixture
def sql(run):
    return lambda statement, port=5499: run(
        "psql", "-XAt", "-h", "/tmp", "-p", port, "-c", statement, "postgres",
        user="postgres", cwd="/").stdout.strip()


@pytest.fixture
def data(server, open_folder):
    """The folder of the fixture server, for a test that starts it itself."""
    data = open_folder / "the data"
    (data / "postgresql.conf").write_text(
        "huge_pages=off\nshared_buffers=32MB\nlisten_addresses=''\n"
        "unix_socket_directories='/tmp'\n")
    yield data
    subprocess.run(["pg_ctl", "-D", data, "stop", "-mi"], user="postgres",
                   cwd="/", capture_output=True)


@pytest.fixture
def pg_ctl(run, data):
    """It names the folder by a relative path, and the port by PGPORT."""
    def pg_ctl(*args, prefix=(), **variables):
        run(*prefix, "pg_ctl", "-D", data.name, "-l", data / "log", *args,
            user="postgres", cwd=data.parent,
            env={**os.environ, "PGPORT": "5499", **variables})
    return pg_ctl


@pytest.fixture
def cover(run, tmp_path):
    """Give a file of the kernel's another text."""
    covered = []

    def cover(path, text):
        stand_in = tmp_path / str(len(covered))
        stand_in.write_text(text)
        run("mount", "--bind", stand_in, path)
        covered.append(path)

    yield cover
    for path in covered:
        subprocess.run(["umount", path], capture_output=True)


def remedy(found, name):
    return next((one for one in found["remedies"] if one["name"] == name),
                None)


def paste(*commands):
    """As in a terminal, whose shell goes on after a failure."""
    return subprocess.run(["bash"], input="\n".join(commands), text=True,
                          capture_output=True, cwd="/")


def pid_of(data):
    return int((data / "postmaster.pid").read_text().split()[0])


def loaded_and_left(printed):
    return tuple(map(int, re.search(r"(\d+) \| +(\d+)", printed).groups()))


@pytest.mark.parametrize("setting", ["", "shared_memory_type=sysv",
                                     "huge_page_size=1GB"])
def test_huge_pages(ctl, server, follow, sql, setting):
    with server("off", setting):
        follow("huge pages")
        assert sql("SHOW huge_pages_status") == "on"
        assert ctl("doctor")["verdict"] == "not affected"


def test_the_pool_of_another_program_is_spared(run, ctl, server, follow):
    POOL.write_text("300")
    with server("off"):
        follow("huge pages")
        assert ctl("doctor")["servers"][0]["pages"] == "huge"
        free, reserved = map(int, run(
            "awk", "/HugePages_(Free|Rsvd)/ { print $2 }",
            "/proc/meminfo").stdout.split())
    assert free - reserved >= 300


@pytest.mark.parametrize("others", [0, 300])
def test_next_moves_on(ctl, server, others):
    POOL.write_text(str(others))
    with server("off") as pid:
        first = ctl("doctor")
        assert first["next"] in remedy(first, "huge pages")["commands"][0]
        assert paste(first["next"]).returncode == 0
        second = ctl("doctor")
        assert paste(second["next"]).returncode == 0
        third = ctl("doctor")
    assert second["servers"][0]["pid"] == pid and "restart" in second["reason"]
    assert second["unused_huge_pages"] == first["nr_hugepages"]
    assert [second["next"]] == remedy(second, "huge pages")["commands"]
    assert KEPT.read_text() == f"vm.nr_hugepages={POOL.read_text()}"
    assert (third["verdict"], third["next"]) == ("not affected", "nothing")
    assert third["unused_huge_pages"] >= others


def test_a_pool_that_was_reserved_by_hand(ctl, server):
    with server("off"):
        pool = ctl("doctor")["nr_hugepages"]
        POOL.write_text(str(pool))
        found = ctl("doctor")
        assert "restart" in found["reason"]
        assert paste(found["next"]).returncode == 0
        assert ctl("doctor")["verdict"] == "not affected"
    assert int(POOL.read_text()) == pool


def test_a_pool_that_came_out_too_small(ctl, pg_ctl, sql):
    pg_ctl("start")
    found = ctl("doctor")
    assert paste(found["next"]).returncode == 0
    POOL.write_text(str(found["nr_hugepages"] // 2))
    assert paste(ctl("doctor")["next"]).returncode == 0
    assert sql("SHOW huge_pages_status") == "on"
    assert int(POOL.read_text()) == found["nr_hugepages"]


def test_with_little_memory_the_server_stops_first(ctl, pg_ctl, cover, sql):
    pg_ctl("start")
    cover("/proc/meminfo", re.sub(r"MemAvailable:.*", "MemAvailable: 9 kB",
                                  Path("/proc/meminfo").read_text()))
    assert paste(ctl("doctor")["next"]).returncode == 0
    assert int(POOL.read_text()) == 0
    assert paste(ctl("doctor")["next"]).returncode == 0
    assert sql("SHOW huge_pages_status") == "on"


def test_pasting_the_text(run, pg_ctl, sql):
    pg_ctl("start")
    block = re.search(r"name +huge pages\n.*\n +commands(.*\n(?: .*\n)+)",
                      run("shieldctl", "doctor").stdout)[1]
    assert paste(block).returncode == 0
    assert sql("SHOW huge_pages_status") == "on"


@pytest.mark.parametrize("name, pages", zip(RESTARTS, ["huge", "thp"]))
def test_it_comes_back_as_it_was_started(run, ctl, data, pg_ctl, follow, sql,
                                         name, pages):
    def inherited():
        return [Path(f"/proc/{pid_of(data)}/limits").read_text(),
                os.sched_getaffinity(pid_of(data)),
                sql("SHOW search_path", 6543)]

    # A library that needs another, which only LD_LIBRARY_PATH finds.
    libraries = Path(shutil.which("postgres")).resolve().parents[1] / "lib"
    needy = data.parent / "needy.so"
    needy.write_bytes((libraries / "pgcrypto.so").read_bytes().replace(
        b"libcrypto.so.3", b"libhidden.so.3"))
    (data.parent / "libhidden.so.3").symlink_to(
        next(Path("/usr/lib").glob("*/libcrypto.so.3")))
    secret = "it's $(touch /tmp/ran)\nhunter2"
    pg_ctl("start", "-o", f"-c shared_preload_libraries={needy} "
           """-c 'search_path="$user", "a b"'""",
           prefix=("prlimit", "--nofile=777", "taskset", "-c", 0),
           LD_LIBRARY_PATH=str(data.parent), PGPORT="6543", SECRET=secret)
    before = inherited()
    assert "hunter2" not in run("shieldctl", "doctor").stdout
    follow(name)
    assert inherited() == before and not Path("/tmp/ran").exists()
    assert f"SECRET={secret}" in Path(
        f"/proc/{pid_of(data)}/environ").read_text().split("\0")
    assert ctl("doctor")["servers"][0]["pages"] == pages


def test_debians_cluster_without_systemd(run, ctl, server, follow):
    """Its configuration is apart from its data."""
    run("pg_ctlcluster", 17, "main", "start")
    try:
        follow("transparent huge pages")
        assert ctl("doctor")["servers"][0]["pages"] == "thp"
    finally:
        run("pg_ctlcluster", 17, "main", "stop")


def test_a_server_with_pids_of_its_own(ctl, data, spawn, until):
    spawn("unshare", "-pf", "--kill-child", "runuser", "-u", "postgres", "--",
          "postgres", "-D", data, cwd="/")
    until(lambda: ctl("doctor")["servers"])
    found = ctl("doctor")
    one, = found["servers"]
    assert one["pid"] != pid_of(data) and one["version"] == 17
    for name in RESTARTS:
        assert remedy(found, name)["commands"][0].endswith("in the usual way")
    os.kill(one["pid"], signal.SIGQUIT)
    until(lambda: not (data / "postmaster.pid").exists())


@pytest.mark.parametrize("why", ["neither pg_ctl", "Patroni", "cgroup"])
def test_no_stop_for_an_unknown_start(ctl, cgroup, data, pg_ctl, spawn, until,
                                      why):
    if why == "neither pg_ctl":
        spawn("postgres", "-D", data, "-p", 5499, user="postgres", cwd="/")
        until(lambda: not subprocess.run(
            ["pg_isready", "-qh", "/tmp", "-p", "5499"]).returncode)
    else:
        pg_ctl("start")
    pid = pid_of(data)
    if why == "Patroni":
        (data / "patroni.dynamic.json").touch()
    elif why == "cgroup":
        (cgroup / "cgroup.procs").write_text(str(pid))
    found = ctl("doctor")
    assert any(why in note for note in found["notes"])
    for name in RESTARTS:
        assert paste(*remedy(found, name)["commands"]).returncode == 0
    assert pid_of(data) == pid
    assert ctl("doctor")["next"] == "# restart the server in the usual way"
    pg_ctl("restart")
    assert ctl("doctor")["servers"][0]["pages"] == "huge"


@pytest.mark.parametrize("fault, names, said", [
    ("chmod a-w postgresql.auto.conf", RESTARTS[:1], "postgresql.auto.conf"),
    ("echo shared_buffers=lots >>postgresql.conf", RESTARTS, "lots"),
    ("chmod a-w log", RESTARTS, "log")])
def test_a_remedy_stops_at_its_first_failure(run, ctl, data, pg_ctl, fault,
                                             names, said):
    pg_ctl("start")
    pid, found = pid_of(data), ctl("doctor")
    run("sh", "-c", fault, cwd=data)
    for name in names:
        done = paste(*remedy(found, name)["commands"])
        assert done.returncode and said in done.stderr
    assert pid_of(data) == pid
    assert int(POOL.read_text()) == 0 and not KEPT.exists()
    assert "[always]" not in (THP / "shmem_enabled").read_text()


@pytest.mark.parametrize("words", ["read-only", "command line"])
def test_where_alter_system_cannot_do_it(ctl, data, pg_ctl, words):
    if words == "read-only":
        (data / "postgresql.auto.conf").chmod(0o400)
        pg_ctl("start")
    else:
        pg_ctl("start", "-o", "--huge-pages=off")
    pid = pid_of(data)
    done = paste(*remedy(ctl("doctor"), "huge pages")["commands"])
    assert done.returncode == 0 and pid_of(data) == pid
    assert words in ctl("doctor")["next"]
    with open(data / "postgresql.conf", "a") as conf:
        conf.write("huge_pages=try\n")
    pg_ctl("stop")
    pg_ctl("start")
    assert ctl("doctor")["servers"][0]["pages"] == "huge"


def test_a_superuser_with_another_name(ctl, pg_ctl, follow, sql, monkeypatch):
    pg_ctl("start")
    sql("CREATE ROLE boss SUPERUSER LOGIN")
    sql("SET SESSION AUTHORIZATION boss; ALTER ROLE postgres RENAME TO old_")
    found = ctl("doctor")
    assert paste(*remedy(found, "pg_prewarm")["commands"]).returncode
    variable, = re.findall(r"another name, export (\w+)", str(found["notes"]))
    monkeypatch.setenv(variable, "boss")
    assert loaded_and_left(follow("pg_prewarm"))[0] > 512


def test_a_standby(ctl, data, pg_ctl, follow, sql):
    """The one server is its own primary for a while."""
    marker = data / "standby.signal"
    marker.touch()
    pg_ctl("start")
    found = ctl("doctor")
    assert found["servers"][0]["standby"]
    statement, = re.findall(r"'(.*)' there on the primary",
                            remedy(found, "pg_prewarm")["about"])
    marker.unlink()
    pg_ctl("restart")
    sql(statement)
    marker.touch()
    pg_ctl("restart")
    assert loaded_and_left(follow("pg_prewarm"))[0] > 512
    follow("huge pages")
    assert sql("SELECT pg_is_in_recovery(), "
               "current_setting('huge_pages_status')") == "t|on"


def test_autoprewarm(ctl, pg_ctl, follow, sql, until):
    def filled():
        return int(sql("SELECT buffers_used FROM pg_buffercache_summary()"))

    pg_ctl("start")
    found = ctl("doctor")
    assert not found["servers"][0]["autoprewarm"]
    library, setting = re.search(r"With (\w+) in (\w+), autoprewarm",
                                 remedy(found, "pg_prewarm")["about"]).groups()
    sql(f"ALTER SYSTEM SET {setting} = {library}")
    sql("CREATE EXTENSION pg_buffercache")
    pg_ctl("restart")
    loaded, _ = loaded_and_left(follow("pg_prewarm"))
    pg_ctl("restart")
    until(lambda: filled() >= loaded)
    assert filled() < 4096 and ctl("doctor")["servers"][0]["autoprewarm"]


def test_thp(ctl, server, follow):
    with server("off"):
        follow("transparent huge pages", "--no-huge-pages")
        assert ctl("doctor")["servers"][0]["pages"] == "thp"


def test_thp_with_64_kb_pages(ctl, data, pg_ctl, follow, cover):
    """There a PMD maps 512 MB, so smaps counts no 2 MB page as huge."""
    sized = THP / "hugepages-2048kB/shmem_enabled"
    cover(THP / "hpage_pmd_size", f"{512 << 20}\n")
    pg_ctl("start")
    try:
        sized.write_text("always")
        assert ctl("doctor")["servers"][0]["pages"] == "small"
        sized.write_text("never")
        follow("transparent huge pages")
        assert "[always]" in sized.read_text()
        assert "[never]" in (THP / "shmem_enabled").read_text()
        smaps = Path(f"/proc/{pid_of(data)}/smaps")
        cover(smaps, re.sub(r"ShmemPmdMapped:.*", "ShmemPmdMapped: 0 kB",
                            smaps.read_text()))
        assert ctl("doctor")["servers"][0]["pages"] == "thp"
    finally:
        sized.write_text("inherit")


@pytest.mark.parametrize("pool, whole", [(32768, True), (512, False)])
def test_prewarm_loads_what_fits(ctl, server, follow, sql, pool, whole):
    with server("off", f"shared_buffers={pool}"):
        assert ctl("doctor")["remedies"][0]["name"] == "pg_prewarm"
        loaded, left = loaded_and_left(follow("pg_prewarm"))
        blocks = int(sql("SELECT sum(pg_relation_size(oid))::int / 8192 FROM "
                         "pg_class"))
    assert blocks > 512 and loaded == (blocks if whole else 512)
    assert left == pool - loaded


def test_prewarm_of_every_kind_of_data(pg_ctl, follow, sql):
    """The pool is full only with all three kinds, of 500 blocks each."""
    rows = "SELECT repeat('x', 1900) FROM generate_series(1, 2000)"
    pg_ctl("start")
    sql("CREATE SCHEMA aside; CREATE EXTENSION pg_prewarm SCHEMA aside; "
        "CREATE EXTENSION pg_buffercache; "
        f"CREATE MATERIALIZED VIEW viewed AS {rows}; "
        f"CREATE UNLOGGED TABLE unlogged AS {rows}; "
        "CREATE TABLE toasted (t text STORAGE EXTERNAL); "
        "INSERT INTO toasted SELECT repeat('x', 4000000)")
    pool = int(sql("SELECT sum(pg_relation_size(oid))::int / 8192 - 50 "
                   "FROM pg_class"))
    sql(f"ALTER SYSTEM SET shared_buffers = {pool}")
    pg_ctl("restart")
    assert loaded_and_left(follow("pg_prewarm")) == (pool, 0)
    assert sql("SELECT buffers_unused "
               "FROM pg_buffercache_summary()") == "0"


@pytest.mark.parametrize("release, machine, to", [
    ("17.11", "aarch64", "17.12"), ("15.18", "aarch64", "15.20"),
    ("17.12", "aarch64", None), ("14.22", "aarch64", None),
    ("17.11", "x86_64", None)])
def test_a_minor_upgrade_where_it_helps(ctl, data, pg_ctl, release, machine,
                                        to):
    """The server is a copy that describes itself as another build."""
    real = Path(shutil.which("postgres"))
    program, copy = real.read_bytes(), real.with_name("other-postgres")
    version, = re.findall(rb"PostgreSQL 17\.[^\0]*, compiled by ", program)
    copy.write_bytes(program.replace(version, (
        f"PostgreSQL {release} on {machine}, compiled by "
        .encode().ljust(len(version)))))
    copy.chmod(0o755)
    pg_ctl("start", "-p", copy)
    (data / "PG_VERSION").write_text(release[:2])
    found = ctl("doctor")
    copy.unlink()
    upgrade = remedy(found, "minor upgrade")
    assert found["servers"][0]["release"] == release
    assert f"{to} and later" in upgrade["about"] if to else upgrade is None
    if to:
        # Only 17 is where Debian's package puts it.
        assert ("apt install" in upgrade["commands"][0]) == (to == "17.12")


def test_full_preemption(ctl, server, follow):
    with server("off"):
        follow("preempt=full")
        found = ctl("doctor")
    PREEMPT.write_text("lazy")
    assert found["verdict"] == "not affected"


def test_lockdown(run, server):
    """As under lockdown, the files are there but cannot be opened."""
    with server("off"):
        found = json.loads(run(
            "strace", "-o", "/dev/null", "-e", "inject=openat:error=EPERM",
            "-P", PREEMPT, "-P", PREEMPT.with_name("features"),
            "shieldctl", "doctor", "--json").stdout)
    assert (found["preempt"], found["hrtick"]) == ("unknown", None)
    assert found["signature_required"] and "lockdown" in str(found["notes"])
    assert found["verdict"] == "use huge pages"
    assert remedy(found, "preempt=full") is None


def test_a_shielded_server(ctl, shield, server):
    with server("off") as pid:
        ctl("add", "--tree", pid)
        found = ctl("doctor")
        ctl("mode", "observe")
        observed = ctl("doctor")
    assert found["verdict"] == "shielded" and "grace" in found["reason"]
    assert observed["verdict"] != "shielded"
    assert any("nothing is held back" in note for note in observed["notes"])


def test_the_note_on_hrtick_stays_while_it_applies(ctl, shield, server):
    def noted():
        return [note for note in ctl("doctor")["notes"] if "HRTICK" in note]

    was = "HRTICK" if "HRTICK" in FEATURES.read_text().split() else "NO_HRTICK"
    try:
        with server("off") as pid:
            FEATURES.write_text("NO_HRTICK")
            assert not noted()
            FEATURES.write_text("HRTICK")
            before = noted()
            ctl("add", "--tree", pid)
            assert ctl("doctor")["verdict"] == "shielded"
            assert before and noted() == before
            ctl("set", "ahead_kb=0")
            assert "needs mapping ahead" in noted()[0]
            ctl("add", "--tree", pid, "--long-slice")
            assert not noted()
    finally:
        FEATURES.write_text(was)


def test_edbs_server(ctl, server, follow):
    programs = Path(shutil.which("postgres")).parent
    (programs / "edb-postgres").hardlink_to(programs / "postgres")
    with server("off", program=programs / "edb-postgres") as pid:
        assert ctl("doctor")["servers"][0]["pid"] == pid
        follow("huge pages")
        assert ctl("doctor")["servers"][0]["pages"] == "huge"


def test_a_lazy_linux_6(run, server):
    with server("off"):
        found = json.loads(run("setarch", "--uname-2.6", "shieldctl", "doctor",
                               "--no-huge-pages", "--json").stdout)
        commands = {one["name"]: one["commands"] for one in found["remedies"]}
        assert "--no-huge-pages" not in found["reason"] + found["next"]
        assert "the shield" not in commands
        run("sh", "-ec", *commands["preempt=none"])
        after = run("shieldctl", "doctor").stdout
    PREEMPT.write_text("lazy")
    assert "not affected" in after

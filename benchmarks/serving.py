"""A real `replykit serve` under steady load from this process: updates, scaling, deaths, overload and memory.

python benchmarks/serving.py [--workspace DIR] [--requests 20000] [--only CHECK,...]

The workspace is copied, and needs a version beside its champion. Without one, `nearest` and a tiny `drmn` are trained
on the synthetic sample. PostgreSQL's server must be installed. The exit status is 1 if a check fails.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import yaml

from replykit.registry.versions import Version, Versions
from replykit.workspace import Workspace
from replykit_jobs.cluster import private_environment
from replykit_serve.guard import PROXY_VARIABLES
from replykit_serve.replicas import wait_until_followed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from endpoint import eventually
from postgres import postgres_server
from processes import BIN, family, free_port, read_until, running
from traffic import Service, Traffic, marked_query, marks, served

Results = Iterator[tuple[str, bool]]  # what was measured, and whether it passes
CONFIG = Path(__file__).parents[1] / "infra" / "serve.yaml"
ALONE = ("--max-replicas=1",)
SCALING = ("--max-replicas=2", "--scale-up-after=3", "--scale-down-after=5")
KEY = {"REPLYKIT_API_KEY": "benchmark"}
PATIENCE = 600
FLAT = 0.03  # the growth allowed over the second half of the requests


def steady(service: Service) -> Traffic:
    return Traffic(service, clients=4, rest=0.25)


def failures(traffic: Traffic) -> str:
    others = {status: count for status, count in traffic.statuses.items() if status != 200}
    return f"{traffic.failed} of {traffic.statuses.total():,} requests failed {others or ''}".rstrip()


def challenger(service: Service) -> Version:
    versions = Versions.read(service.workspace)
    return next(version for version in reversed(versions.registered) if version != versions.champion)


def updates(service: Service, _: argparse.Namespace) -> Results:
    champion, other = Versions.read(service.workspace).champions[-1], challenger(service)
    damaged = replace(other, number="999", bundle="damaged")
    shutil.copytree(service.workspace.root / other.bundle, service.workspace.root / damaged.bundle)
    max((service.workspace.root / damaged.bundle).glob("*.*"), key=os.path.getsize).write_bytes(b"damaged")

    def slip_past_the_check() -> None:
        """As if the bundle had been damaged just after `promote` read it."""
        with Versions.change(service.workspace) as versions:
            versions.champions.append(damaged.label)
        wait_until_followed(service.workspace)

    with Versions.change(service.workspace) as versions:
        versions.registered.insert(0, damaged)
    steps: list[tuple[str, Callable[[], object], str]] = [
        ("Promoting", lambda: service.command("promote", other.label, "--force"), other.label),
        ("Rolling back", lambda: service.command("rollback"), champion),
        ("Promoting a corrupt bundle", lambda: service.command("promote", damaged.label, "--force"), champion),
        ("A bundle corrupted after its promotion", slip_past_the_check, champion),
    ]
    for name, step, expected in steps:
        with steady(service) as traffic:
            time.sleep(2)
            step()
            answer = service.ask(marked_query(0))
            time.sleep(3)
        then = f"{answer['model']}:{answer['version']}"
        yield f"{name}: {failures(traffic)}; {then} answers next", not traffic.failed and then == expected
    service.command("rollback")


def equality(service: Service, _: argparse.Namespace) -> Results:
    for model in (Versions.read(service.workspace).champions[-1], challenger(service).label):
        together, alone, printed = service.three_ways([marked_query(number, model=model) for number in range(200)])
        same = sum(first == second == third for first, second, third in zip(together, alone, printed, strict=True))
        own = sum(number in marks(answer) for number, answer in enumerate(together))
        leaks = sum(len(marks(answer) - {number}) for number, answer in enumerate(together))
        yield (
            f"{model}: {same} of {len(together)} answers are the same for 16 clients, one, and `replykit suggest`; "
            f"{own} show a value of their own chat, and {leaks} of another",
            same == len(together) and not leaks,
        )


def scaling(service: Service, _: argparse.Namespace) -> Results:
    def reach(count: int, without: psutil.Process | None = None) -> None:
        eventually(lambda: len(set(service.replicas()) - {without}) == count, PATIENCE)

    reach(1)
    with steady(service) as traffic:
        with Traffic(service, clients=24, feedback_every=4) as burst:
            reach(2)
            time.sleep(3)
        reach(1)
        time.sleep(3)
    yield f"From 1 replica to 2 under 24 more clients: {failures(burst)}", not burst.failed and not burst.leaks
    yield f"Up and back down to 1, for the steady clients: {failures(traffic)}", not traffic.failed
    with Traffic(service, clients=4) as traffic:  # with no rest, so that it dies holding requests
        time.sleep(2)
        (killed,) = service.replicas()
        killed.kill()
        reach(1, without=killed)
        time.sleep(3)
    # A 404 is feedback for an answer that the replica had given and not yet recorded.
    yield f"The only replica killed, and replaced: {failures(traffic)}", traffic.failed == traffic.statuses[404] <= 4


def overload(service: Service, _: argparse.Namespace) -> Results:
    statuses, refused = service.burst([marked_query(number, model=challenger(service).label) for number in range(500)])
    yield (
        f"500 queries at once: statuses {dict(statuses)}; the last refusal came after {refused:.1f} s",
        set(statuses) == {200, 503} and statuses[200] < statuses[503],
    )


def cpu_seconds(service: Service) -> float:
    return sum(sum(member.cpu_times()[:2]) for member in family(service.process))


def memory(service: Service, args: argparse.Namespace) -> Results:
    (replica,) = eventually(lambda: len(found := service.replicas()) == 1 and found, PATIENCE)
    sizes: dict[str, list[int]] = {"the replica": [], "all processes": []}
    before = cpu_seconds(service)
    with Traffic(service, clients=16, feedback_every=4) as traffic:
        for tenth in range(1, 11):
            while traffic.statuses.total() < tenth * args.requests / 10:
                time.sleep(0.2)
            # Not the proportional size, which moves with the other programs that share a library.
            for name, members in zip(sizes, ([replica], family(service.process)), strict=True):
                sizes[name].append(sum(one.rss - one.shared for one in map(psutil.Process.memory_info, members)) >> 20)
    yield f"Long run: {failures(traffic)}; {traffic.leaks} values of another chat", not traffic.failed + traffic.leaks
    yield f"CPU ms of all processes for a request: {1000 * (cpu_seconds(service) - before) / args.requests:.1f}", True
    for name, found in sizes.items():
        yield f"MiB of {name} after each tenth: {found}", found[-1] <= (1 + FLAT) * found[4]


def durability(service: Service, _: argparse.Namespace, database: str = "SQLite") -> Results:
    with Traffic(service, clients=6) as traffic:
        eventually(lambda: len(traffic.acknowledged) >= 500, PATIENCE)
        service.kill()
    lost = len(traffic.missing(service.workspace))
    yield f"kill -9 on {database}: {lost} of {len(traffic.acknowledged)} acknowledged rows lost", not lost


def orphans(service: Service, _: argparse.Namespace) -> Results:
    members = family(service.process)
    service.process.kill()
    alive = [one for one in psutil.wait_procs(members, timeout=120)[1] if one.status() != psutil.STATUS_ZOMBIE]
    for member in alive:
        member.kill()
    yield f"kill -9 of the command alone: {len(alive)} of {len(members)} processes outlive it", not alive


def deploy(workspace: Workspace) -> Results:
    """infra/serve.yaml, on a one-node cluster that was started by hand."""
    with tempfile.TemporaryDirectory(prefix="rk", ignore_cleanup_errors=True) as home:
        environment = os.environ | private_environment(Path(home)) | PROXY_VARIABLES | KEY | {"PYTHONUNBUFFERED": "1"}
        config, port, dashboard = yaml.safe_load(CONFIG.read_text()), free_port(), free_port()
        config["http_options"]["port"] = port
        config["applications"][0]["args"]["workspace"] = str(workspace.root)
        (file := Path(home) / "serve.yaml").write_text(yaml.safe_dump(config))
        ports = f"--port={free_port()}", f"--dashboard-port={dashboard}", f"--dashboard-agent-listen-port={free_port()}"
        with running("ray", "start", "--head", "--block", *ports, stderr=subprocess.STDOUT, env=environment) as head:
            read_until(head.stdout, "--block")
            command = [BIN / "serve", "deploy", file, f"--address=http://127.0.0.1:{dashboard}"]
            subprocess.run(command, env=environment, check=True, capture_output=True)
            service = Service(workspace, head, port, KEY["REPLYKIT_API_KEY"])
            eventually(service.is_healthy, PATIENCE)
            with steady(service) as traffic:
                time.sleep(10)
    yield f"serve deploy: {failures(traffic)}", bool(traffic.acknowledged) and not traffic.failed


SERVICES: dict[tuple[str, ...], list[Callable[[Service, argparse.Namespace], Results]]] = {
    SCALING: [updates, equality, scaling, orphans],
    ALONE: [overload, memory, durability],
}
CHECKS = [check.__name__ for checks in SERVICES.values() for check in checks] + ["deploy"]


def run(workspace: Workspace, args: argparse.Namespace) -> Results:
    for options, checks in SERVICES.items():
        if wanted := [check for check in checks if check.__name__ in args.only]:
            with served(workspace, *options, **KEY) as service:
                for check in wanted:
                    yield from check(service, args)
    if "durability" in args.only:
        with ExitStack() as stack:
            url = stack.enter_context(postgres_server())()
            service = stack.enter_context(served(workspace, *ALONE, **KEY, REPLYKIT_DATABASE_URL=url))
            yield from durability(service, args, "PostgreSQL")
        (workspace.root / "database.json").unlink()  # or the next check would look for the server that has just gone
    if "deploy" in args.only:
        yield from deploy(workspace)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workspace")
    parser.add_argument("--requests", type=int, default=20_000)
    parser.add_argument("--only", type=lambda names: names.split(","), default=CHECKS, help=", ".join(CHECKS))
    args = parser.parse_args()
    os.environ.pop("REPLYKIT_DATABASE_URL", None)  # the user's own feedback is not to be written to
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder) / "workspace")
        if args.workspace:
            left_out = shutil.ignore_patterns("cache", "feedback", "database.json", "replicas", "logs")
            shutil.copytree(args.workspace, workspace.root, ignore=left_out)
        else:
            from factories import TINY
            from replykit_jobs import train

            for model in ("nearest", "drmn"):
                train(model=model, settings=TINY, workspace=workspace.root)
        passed = True
        for line, passes in run(workspace, args):
            print(f"{'ok  ' if passes else 'FAIL'} {line}", flush=True)
            passed &= passes
    sys.exit(not passed)


if __name__ == "__main__":
    main()

"""The pre-edit hook beside a bare interpreter, with 500 rules and 100,000 memories."""

import argparse
import json
import random
import resource
import shlex
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median, quantiles

import psutil
from msgspec.structs import replace
from synthetic import Synthetic
from workbench import betterdb, data_folder, in_process, print_table

from betterdb.clients.installers.entries import hook_command
from betterdb.core.kinds import Kind
from betterdb.core.records import Memory
from betterdb.git import locations

COMPONENTS = 50
RULES = 500
FILES = [f"src/part{n % COMPONENTS}/file{n}.py" for n in range(2_000)]
KINDS: tuple[Kind, ...] = ("decision", "mistake", "warning", "pattern")
EDITS_PER_SESSION = 10
WARM_UP_S = 10


def about_a_file(memory: Memory) -> Memory:
    """Each memory names a file, and one in ten is not a passage."""
    choice = random.Random(memory.id)
    file = choice.choice(FILES)
    memory = replace(memory, text=f"{file} {memory.text}", files=(file,))
    if choice.random() < 0.9:
        return memory
    return replace(memory, kind=choice.choice(KINDS), spans=(), roles=(), tags=(file.split("/")[1],))


def write_repository(folder: Path) -> None:
    subprocess.run(["git", "init", "--quiet", str(folder)], check=True)
    tables = []
    for n in range(COMPONENTS):
        (folder / f"src/part{n}").mkdir(parents=True, exist_ok=True)
        tables.append(f'[components.part{n}]\npaths = ["src/part{n}/**"]\ndepends_on = ["part{n // 2}"]\n')
    text = "Code in this part reaches the database only through its own repository class, never directly"
    tables += (
        f'[[rules]]\nlevel = "must"\ntext = "{text} ({n})."\ncomponent = "part{n % COMPONENTS}"\n' for n in range(RULES)
    )
    (folder / ".betterdb").mkdir(exist_ok=True)
    (folder / ".betterdb/rules.toml").write_text("".join(tables))


def cpu_ms(helpers: list[psutil.Process]) -> float:
    """Of the commands that have ended, and of these processes. Unlike the clock, it does not depend on the load."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (ended.ru_utime + ended.ru_stime + sum(sum(each.cpu_times()[:2]) for each in helpers))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--edits", type=int, default=300)
    parser.add_argument("--keep", action="store_true", help="use the store of the last run")
    arguments = parser.parse_args()
    with data_folder(arguments.work / "pre-edit", keep=arguments.keep) as home:
        folder = home.path / "shop"
        write_repository(folder)
        if not arguments.keep:
            with in_process(home) as context:
                store = context.store
                store.transact(lambda transaction: store.catalog.resolve(transaction, locations.locate(str(folder))))
                Synthetic(words=30).fill(store, "shop", 0, arguments.memories, about_a_file)
                context.indexes.catch_up()
        betterdb("search", "warm up", "--project", "shop")
        time.sleep(WARM_UP_S)

        pids = json.loads(betterdb("status", "--json"))["pids"]
        helpers = [psutil.Process(pids[name]) for name in ("service", "valkey")]

        python = shlex.quote(sys.executable)
        commands = {
            "the pre-edit hook": hook_command(home, "claude-code"),
            "`python -c pass`": f"{python} -c pass 2>/dev/null || true",
            "`python -IS -c pass`": f"{python} -IS -c pass 2>/dev/null || true",
        }
        times: defaultdict[str, list[float]] = defaultdict(list)
        cpu: defaultdict[str, list[float]] = defaultdict(list)
        answers, run = [], uuid.uuid4()
        for number, file in enumerate(random.Random(0).sample(FILES, arguments.edits)):
            event = {"hook_event_name": "PreToolUse", "session_id": f"{run}-{number // EDITS_PER_SESSION}"}
            payload = json.dumps(event | {"cwd": str(folder), "tool_name": "Edit", "tool_input": {"file_path": file}})
            for name, command in commands.items():  # in turns, so that a busy machine slows them all alike
                at_work = helpers if "hook" in name else []
                used, start = cpu_ms(at_work), time.perf_counter()
                said = subprocess.check_output(command, shell=True, input=payload, text=True)
                times[name].append(1000 * (time.perf_counter() - start))
                cpu[name].append(cpu_ms(at_work) - used)
                answers += [said] if "hook" in name else []

    p95 = {name: quantiles(each, n=20)[-1] for name, each in times.items()}
    rows = {
        name: {
            "median, ms": f"{median(each):.1f}",
            "p95, ms": f"{p95[name]:.1f}",
            "the hook's p95 over this": f"{p95['the pre-edit hook'] / p95[name]:.2f}",
            "mean CPU, ms": f"{fmean(cpu[name]):.1f}",
        }
        for name, each in times.items()
    }
    print_table(f"{arguments.edits} edits", rows)
    with_rules, with_memories = (sum(mark in answer for answer in answers) for mark in ("MUST", ", id "))
    print(f"{with_rules} answers held rules, and {with_memories} held memories.")


if __name__ == "__main__":
    main()

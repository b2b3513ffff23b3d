# SPDX-License-Identifier: GPL-2.0
"""The benchmark's command line."""

import argparse
import json
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from lab import cli
from lab.host import BUILD, LabError

from . import chart, plan, profile, runs, tables
from .plan import CONTENDERS, LOAD_SETS, MEASURES, Contender
from .results import Results

Turn = tuple[str, Contender, list[str]]


def _say(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr, flush=True)


def _sysctl(text: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)?=\d+", text, re.ASCII):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=NUMBER")
    return text


def _contender(name: str, sysctls: list[str]) -> Contender:
    """Changed settings never pass for the defaults."""
    contender = CONTENDERS[name]
    if not sysctls or name != plan.OURS:
        return contender
    return replace(contender, name=f"{name}-tuned", sysctls=tuple(sysctls))


def _publish(files: list[Path], output: Path) -> None:
    results = Results(files)
    text = tables.report(results)
    output.mkdir(parents=True, exist_ok=True)
    (output / "report.md").write_text(text)
    (output / "results.json").write_text(json.dumps(results.as_json(), indent=1) + "\n")
    (output / "chart.svg").unlink(missing_ok=True)
    if picture := chart.draw(results):
        (output / "chart.svg").write_text(picture)
    print(text, end="", flush=True)
    _say(f"the results are in {os.path.relpath(output)}")


def _turns(args: argparse.Namespace, method: runs.Method) -> list[Turn]:
    chosen = [load for name in args.loads for load in LOAD_SETS.get(name, [name])]
    if not args.measure or set(args.measure) - set(plan.OWN_LOADS):
        runs.check_loads(chosen)
    turns: list[Turn] = []
    for measure in args.measure or (["instructions"] if args.quick or chosen else plan.DEFAULTS):
        names, loads = plan.DEFAULTS.get(measure, ([plan.OURS, plan.BASELINE], plan.BASICS))
        contenders = [_contender(name, args.sysctl)
                      for name in dict.fromkeys(args.contender or names)]
        loads = chosen or (plan.BASICS if args.quick else loads)
        turns += [(measure, *turn) for turn in runs.turns(measure, contenders, loads, method)]
    return turns


def run(args: argparse.Namespace) -> int:
    """compare the contenders in the lab"""
    method = runs.Method(args.kernel, args.rounds, args.instructions, args.milliseconds)
    turns = _turns(args, method)
    if not turns:
        raise LabError("that measure does not apply to those contenders and loads")
    records = args.output / "records.txt"
    if args.beside:
        Results(args.beside)
        if records.resolve() in [file.resolve() for file in args.beside]:
            raise LabError(f"this run would overwrite {records}; copy it elsewhere first")

    args.output.mkdir(parents=True, exist_ok=True)
    failures = []
    # Only the wall clock minds a busy host.
    jobs = 1 if any(turn[0] == "speed" for turn in turns) else len(os.sched_getaffinity(0))
    with records.open("w", buffering=1) as file, ThreadPoolExecutor(jobs) as pool:
        folders = [pool.submit(runs.take_turn, *turn, method) for turn in turns]
        for (measure, contender, _), folder in zip(turns, folders):
            try:
                file.write((folder.result() / "records.txt").read_text())
            except LabError as error:
                _say(str(error))
                failures.append(f"{measure} of {contender.name}")
    if len(failures) < len(turns):
        _publish([records, *args.beside], args.output)
    if failures:
        raise LabError(f"these turns failed and are left out: {', '.join(failures)}")
    return 0


def report(args: argparse.Namespace) -> int:
    """make the tables, the JSON and the chart from records, such as load.sh prints"""
    _publish(args.files, args.output)
    return 0


def profile_load(args: argparse.Namespace) -> int:
    """show where one load's instructions go, and what it wakes and allocates"""
    runs.check_loads([args.load])
    method = runs.Method(args.kernel, 1, args.instructions, 0, args.big_host)
    folder = runs.take_turn("profile", _contender(args.contender, args.sysctl), [args.load], method)
    print(profile.report(folder, args.functions), end="")
    return 0


def _parser() -> argparse.ArgumentParser:
    guests = argparse.ArgumentParser(add_help=False)
    add = guests.add_argument
    add("-k", "--kernel", default="next", choices=("6.1", "6.12", "next"),
        help="default: %(default)s, the newest")
    add("-s", "--sysctl", type=_sysctl, action="append", default=[], metavar="NAME=NUMBER",
        help="set sunrpc.NAME for the contender 'ours', which becomes 'ours-tuned'")
    add("--instructions", type=cli.positive, default=200, metavar="MILLIONS",
        help="to measure for each load (default: %(default)s)")
    output = argparse.ArgumentParser(add_help=False)
    output.add_argument("-o", "--output", type=Path, default=BUILD / "tools/bench", metavar="DIR")

    parser = argparse.ArgumentParser(prog="bench", description="Measure NFS over RDMA.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    adders = []
    for name, action, parents in (("run", run, [guests, output]), ("report", report, [output]),
                                  ("profile", profile_load, [guests])):
        command = commands.add_parser(name, help=action.__doc__, description=action.__doc__,
                                      parents=parents)
        command.set_defaults(action=action)
        adders.append(command.add_argument)
    for_run, for_report, for_profile = adders
    for_run("loads", nargs="*", metavar="LOAD",
            help=f"a name that 'load.sh -h' explains, or a set: {', '.join(LOAD_SETS)}")
    for_run("-q", "--quick", action="store_true",
            help="default to the instructions of ours and stock, on the basic loads")
    for_run("-c", "--contender", action="append", choices=CONTENDERS, help="may be repeated")
    for_run("-m", "--measure", action="append", choices=MEASURES, help="may be repeated")
    for_run("--rounds", type=cli.positive, default=3,
            help="by the wall clock (default: %(default)s)")
    for_run("--milliseconds", type=cli.positive, default=2000,
            help="for each load, by the wall clock (default: %(default)s)")
    for_run("-b", "--beside", type=Path, action="append", default=[], metavar="FILE",
            help="add an earlier run's records.txt to the report")
    for_report("files", type=Path, nargs="+", metavar="FILE")
    for_profile("load", metavar="LOAD")
    for_profile("-c", "--contender", default=plan.OURS,
                choices=[name for name, each in CONTENDERS.items() if each.takes("profile")])
    for_profile("-B", "--big-host", action="store_true", help="on six CPUs in two NUMA nodes")
    for_profile("-n", "--functions", type=cli.positive, default=50, help="how many to list")
    return parser


if __name__ == "__main__":
    sys.exit(cli.main(_parser(), _say))

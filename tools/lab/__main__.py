# SPDX-License-Identifier: GPL-2.0
"""The lab's command line."""

import argparse
import re
import shlex
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import apt, cli, guests, kernels, passes, qemu, suite, verdict
from .guests import End, Setup
from .host import LAB, LabError, say

_SECONDS_PER_TEST = {"quick": 600, "full": 3600}
_SHELL_SECONDS = 12 * 3600


def _existing(text: str) -> Path:
    if not Path(text).exists():
        raise argparse.ArgumentTypeError(f"'{text}' does not exist")
    return Path(text).absolute()


def _variable(text: str) -> str:
    if not re.match(r"[A-Za-z_][A-Za-z0-9_]*=", text):
        raise argparse.ArgumentTypeError(f"'{text}' is not NAME=VALUE")
    return text


def _guest_options() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    add = parser.add_argument
    add("-c", "--client", default="6.12", metavar="KERNEL[:stock]",
        help=f"one of {', '.join(kernels.KERNELS)} (default 6.12), or the folder of your own; "
        "with our modules or stock")
    add("-s", "--server", metavar="KERNEL[:stock]|none",
        help="default: as the client; with none, one guest serves itself")
    add("-p", "--provider", default="rxe", choices=guests.PROVIDERS)
    add("--full", action="store_true", help="tests make their full effort")
    add("--kmemleak", action="store_true", help="on the debug kernel; --full implies it")
    add("--cpus", type=cli.positive, help="for each guest (default 2, or 1 with --icount)")
    add("--nodes", type=cli.positive, default=1, metavar="N",
        help="NUMA nodes, which divide the CPUs and the memory evenly")
    add("--memory", type=cli.positive, default=qemu.Hardware.memory_mib, metavar="MIB")
    add("--rails", type=cli.positive, default=1, metavar="N",
        help="links between the guests, each with its own subnet and RDMA device")
    add("--parallel", action="store_true",
        help="emulate each CPU in its own thread: more races, and a rare false crash")
    add("--icount", action="store_true", help="the guests' clocks count instructions")
    add("--append", default="", metavar="ARGUMENTS", help="add to the kernel's command line")
    add("--capture", action="store_true", help="record the first rail in link.pcap")
    add("--copy", type=_existing, action="append", default=[], metavar="PATH",
        help="put a file or folder beside the tests, in each guest")
    add("-e", "--env", type=_variable, action="append", default=[], metavar="NAME=VALUE")
    add("-t", "--timeout", type=cli.positive, metavar="SECONDS", help="for each test or script")
    return parser


def _setup(args: argparse.Namespace) -> Setup:
    return Setup(
        client=End.parse(args.client),
        server=None if args.server == "none" else End.parse(args.server or args.client),
        provider=args.provider, effort="full" if args.full else "quick",
        hardware=qemu.Hardware(args.cpus or (1 if args.icount else 2), args.memory,
                               args.icount, args.append, args.parallel, args.rails, args.nodes),
        kmemleak=args.kmemleak, capture=args.capture, files=tuple(args.copy),
        variables=tuple(args.env), tolerant=True)


def _run_script(setup: Setup, script: Path, arguments: list[str], seconds: int | None) -> int:
    setup = replace(setup, files=(*setup.files, script))
    with guests.running(setup, script.stem) as lab:
        try:
            status = lab.run(shlex.join(["bash", f"./{script.name}", *arguments]),
                             seconds or _SECONDS_PER_TEST[setup.effort], suite.echo)
        finally:
            warnings = verdict.judge_consoles(lab.folder).failures
            for warning in warnings:
                say(warning)
    return status or len(warnings)


def run(args: argparse.Namespace) -> int:
    """run a bash script on the client guest, beside the tests"""
    return _run_script(_setup(args), args.script, args.arguments, args.timeout)


def demo(args: argparse.Namespace) -> int:
    """mount, copy over two rails, cut one, check the data, and show what was negotiated"""
    args.rails = max(args.rails, 2)
    setup = _setup(args)
    sources = kernels.get("6.12").folder.glob("usr/src/*-common/include/net")
    return _run_script(replace(setup, files=tuple(sources), with_tests=False),
                       LAB / "guest/demo.sh", ["net"], args.timeout)


def shell(args: argparse.Namespace) -> int:
    """open a shell on the client guest"""
    if not sys.stdin.isatty():
        raise LabError("the shell needs a terminal; use 'run' for a script")
    with guests.running(replace(_setup(args), terminal=True), "shell") as lab:
        return lab.run("setsid -wc bash --rcfile /lab/bashrc <>/dev/hvc0 >&0 2>&0",
                       args.timeout or _SHELL_SECONDS, suite.echo)


def _test_files(names: list[str]) -> list[str]:
    tests = [f"{Path(name).name.removesuffix('.sh')}.sh" for name in names]
    if unknown := set(tests) - {*suite.all_tests(), suite.FINAL_TEST}:
        raise LabError(f"selftests/ has no test {', '.join(sorted(unknown))}")
    return tests


def test(args: argparse.Namespace) -> int:
    """run some kselftests in one set of guests"""
    setup = _setup(args)
    tests = _test_files(args.tests)
    if not args.no_final and suite.FINAL_TEST not in tests:
        tests.append(suite.FINAL_TEST)
    seconds = args.timeout or _SECONDS_PER_TEST[setup.effort]
    return suite.conclude(suite.run_pass(Path(tests[0]).stem, setup, tests, seconds, verbose=True))


def test_all(args: argparse.Namespace) -> int:
    """run the passes of passes.txt, and the tests that need no guest"""
    seconds = _SECONDS_PER_TEST["full" if args.full else "quick"]
    table = passes.parse(passes.TABLE.read_text(), args.full, suite.all_tests(),
                         _test_files(args.only.split(",")) if args.only else [])
    if unknown := set(args.passes) - {*table, "host"}:
        raise LabError(f"no pass {', '.join(sorted(unknown))}; choose from host, "
                       + ", ".join(table))
    if args.kernel:
        for each in table.values():
            each.setup = each.setup.with_kernel("6.12", kernels.checked_name(args.kernel))
    apt.install_host_tools("lab")
    apt.install_host_tools("test")
    chosen = args.passes or passes.by_default(table, also_apart=args.full or bool(args.only))
    targets = suite.host_suites() if "host" in chosen or not (args.passes or args.only) else []
    jobs = {target: partial(suite.run_target, target) for target in args.make}
    jobs |= {name: partial(suite.run_listed_pass, name, table[name], seconds)
             for name in chosen if name != "host"}
    jobs |= {target: partial(suite.run_target, target) for target in targets}
    return suite.conclude(suite.run_jobs(jobs, args.jobs))


def path(args: argparse.Namespace) -> int:
    """print a kernel's KDIR, or the folder of kselftest and checkpatch"""
    apt.install_host_tools("lab")
    print(kernels.source_tools() if args.name == "source-tools"
          else kernels.get(args.name).folder / "build")
    return 0


def tools(args: argparse.Namespace) -> int:
    """install the host tools for a purpose"""
    apt.install_host_tools(args.purpose)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="lab", description="Run nfsrdma in QEMU guests.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    add = {}
    for action in (run, test, test_all, shell, demo, path, tools):
        command = commands.add_parser(
            action.__name__.replace("_", "-"), help=action.__doc__, description=action.__doc__,
            parents=[_guest_options()] if action in (run, test, shell, demo) else [])
        command.set_defaults(action=action)
        add[action] = command.add_argument
    add[run]("script", type=_existing)
    add[run]("arguments", nargs=argparse.REMAINDER)
    add[test]("tests", nargs="+", metavar="TEST")
    add[test]("--no-final", action="store_true", help=f"leave out {suite.FINAL_TEST}")
    add[test_all]("passes", nargs="*", metavar="PASS",
                  help="or 'host'; default: all but those on request and, without --full, apart")
    add[test_all]("--full", action="store_true", help="the whole matrix, as in make test-full")
    add[test_all]("-j", "--jobs", type=cli.positive, default=1, metavar="N",
                  help="passes to run at once; each needs a processor and 3 GiB")
    add[test_all]("--kernel", help="run this kernel wherever a pass has 6.12: a name, or the "
                  "folder of your own")
    add[test_all]("--make", action="append", default=[], metavar="TARGET",
                  help="also make that, as one more job")
    add[test_all]("--only", metavar="TEST,...",
                  help="just these kselftests, in their passes on both sides of the bar")
    add[path]("name", choices=[*kernels.KERNELS, "source-tools"])
    add[tools]("purpose", choices=sorted(
        file.stem for file in LAB.glob("packages/*.txt")
        if not file.stem.startswith(("guest", "next"))))
    return parser


if __name__ == "__main__":
    sys.exit(cli.main(_parser(), say))

# SPDX-License-Identifier: GPL-2.0
"""Runs seeds side by side, and prints those that fail as cases: `make paths`."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from ..clock_guest import LOCKDEP
from ..errors import LabError
from ..guest import Machine
from ..session import CLOCK_KERNEL, Session
from ..topology import Lab
from .case import Case
from .crowd import Crowd, CrowdTrial, generate_crowd
from .diagnosis import DoctorTrial
from .generate import generate
from .judge import mbit
from .plan import plan_for
from .trial import Trial

SEEDS_A_BOOT = 20


def figures(trial: Trial) -> str:
    rows = []
    for flow in trial.plan.flows:
        if outcome := trial.seen.flows.get(flow.name):
            rate = f", {mbit(flow, outcome):.1f} Mbit/s (at least {flow.least_mbit:.1f})" \
                if flow.least_mbit else ""
            bound = f" (at most {flow.slowest_s:.3f})" if flow.slowest_s else ""
            rows.append(f"# {flow.start:g} to {flow.end:g} s, {flow.name}: "
                        f"{outcome.summary['sent']} sent, "
                        f"slowest {outcome.summary['worst_s']:.3f} s{bound}{rate}\n")
    return "".join(rows)


def judge(session: Session, name: str, case: Case | Crowd, doctor: bool, verbose: bool,
          lockdep: bool) -> set[str]:
    """Prints a case that fails, and returns the kinds of its complaints."""
    details = ""
    try:
        with closing(Lab(session)) as lab:
            if not lockdep:
                lab.guest.write(LOCKDEP, "0")
            trial: Trial | CrowdTrial | DoctorTrial = (
                CrowdTrial(lab, case) if isinstance(case, Crowd) else
                DoctorTrial(lab, case) if doctor else Trial(lab, case))
            broken = trial.run()
            if verbose or doctor:
                details = figures(trial) if isinstance(trial, Trial) else trial.figures
    except LabError as trouble:
        broken = [f"broke: {trouble}"]
    if broken or verbose:
        notes = "".join(f"#   {line}\n" for line in "\n".join(broken).splitlines())
        print(f"# {name} {'FAILS' if broken else 'holds'}\n{notes}{details}{case.text()}\n",
              end="", flush=True)
    return {complaint.partition(":")[0] for complaint in broken}


def judge_all(batch: list[int | Case | Crowd], crowds: bool, doctor: bool, verbose: bool,
              lockdep: bool) -> list[set[str]]:
    def make(seed: int) -> Case | Crowd:
        return generate_crowd(seed) if crowds else generate(seed)

    with closing(Session(CLOCK_KERNEL, Machine(kernel=CLOCK_KERNEL))) as session:
        named = ((f"seed {item}", make(item)) if isinstance(item, int) else ("the case", item)
                 for item in batch)
        return [judge(session, name, case, doctor, verbose, lockdep) for name, case in named]


def seeds(text: str) -> list[int]:
    spans = [span.partition("-") for span in text.split(",")]
    chosen = [seed for low, _, high in spans for seed in range(int(low), int(high or low) + 1)]
    if not chosen:
        raise ValueError(text)
    return chosen


def case_file(path: str) -> list[Case | Crowd]:
    try:
        text = Path(path).read_text()
        if crowd := Crowd.parse(text):
            return [crowd]
        case = Case.parse(text)
        plan_for(case)
    except (OSError, ValueError) as mistake:
        raise argparse.ArgumentTypeError(f"{path}: {mistake}") from None
    return [case]


def main() -> int:
    parser = argparse.ArgumentParser(prog="lab.paths", description=__doc__)
    which = parser.add_mutually_exclusive_group(required=True)
    which.add_argument("--seeds", dest="items", type=seeds, help="such as 1-2000 or 7,19-21")
    which.add_argument("--case", dest="items", type=case_file, help="a file with a printed case")
    parser.add_argument("--crowds", action="store_true",
                        help="the seeds make dead, slow and greedy peers, and a bystander")
    parser.add_argument("--doctor", action="store_true",
                        help="judge what `lnetctl doctor` finds, in place of the traffic")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--verbose", action="store_true", help="print every case and its figures")
    parser.add_argument("--lockdep", action="store_true", help="check locks too, which is slower")
    arguments = parser.parse_args()
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")

    items = arguments.items
    step = min(SEEDS_A_BOOT, -(-len(items) // arguments.jobs))
    batches = [items[first:first + step] for first in range(0, len(items), step)]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        judged = pool.map(partial(judge_all, crowds=arguments.crowds, doctor=arguments.doctor,
                                  verbose=arguments.verbose, lockdep=arguments.lockdep), batches)
        verdicts = [kinds for batch in judged for kinds in batch]

    failing = [item for item, kinds in zip(items, verdicts) if kinds]
    print(f"{len(items) - len(failing)} of {len(items)} hold")
    for kind, cases in Counter(kind for kinds in verdicts for kind in kinds).most_common():
        print(f"{cases:6} {kind}")
    if failing and isinstance(failing[0], int):
        print(f"make paths SEEDS={','.join(map(str, failing))}"
              f"{' ARGS=--crowds' if arguments.crowds else ''}"
              f"{' ARGS=--doctor' if arguments.doctor else ''}")
    return int(bool(failing))


if __name__ == "__main__":
    sys.exit(main())

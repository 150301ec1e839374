"""Runs the scenarios and prints the table. It exits with 1 if a goal is missed."""

import argparse
import subprocess
import sys

from .. import environments
from ..contenders import CONTENDERS, OURS
from . import __doc__ as about
from .contenders import hold
from .rules import Cache
from .scenarios import SCENARIOS
from .vendors import VENDORS, standing_in

MOST_PAID, LEAST_SHOWN = 0.22, 0.7
EXACT = "aiservice, exact window"
PEERS = "langchain", "pydantic-ai"


def billed(contender: str, title: str, vendor: str) -> Cache:
    name, rules = VENDORS[vendor]
    with standing_in(SCENARIOS[title], cache := rules()) as url:
        if peer := contender in PEERS and CONTENDERS[contender]:
            command = environments.python_for(peer, "anthropic", ""), "-m", f"{__package__}.contenders"
            arguments = contender, title, name, url
            subprocess.run([*command, *arguments], cwd=environments.ROOT, env=environments.variables(peer), check=True)
        else:
            hold(contender, title, name, url)
    return cache


def main() -> None:
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="without the peers, and on Claude alone")
    parser.add_argument("--vendors", nargs="+", choices=VENDORS)
    parser.add_argument("--only", default="", help="the scenarios that have this in their titles")
    parser.add_argument("--peers", nargs="*", choices=PEERS)
    given, missed = parser.parse_args(), False
    peers = given.peers if given.peers is not None else () if given.quick else PEERS
    print("Paid ÷ uncached | shown ÷ an exact window's | each other's bill ÷ ours:", ", ".join([EXACT, *peers]))
    for title in [title for title in SCENARIOS if given.only in title]:
        for vendor in given.vendors or (["Claude"] if given.quick else VENDORS):
            ours, exact, *others = (billed(each, title, vendor) for each in (OURS, EXACT, *peers))
            paid, shown = ours.paid / ours.sent, ours.sent / exact.sent
            ratios = " | ".join(f"{other.paid / ours.paid:.1f}" for other in (exact, *others))
            print(f"| {title} | {vendor} | {paid:.1%} | {shown:.0%} | {ratios} |", flush=True)
            missed |= paid > MOST_PAID or shown < LEAST_SHOWN
    sys.exit(missed)


if __name__ == "__main__":
    main()

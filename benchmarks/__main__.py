"""Times rpd at the usual size of each input and at ten times that, in English and Chinese. Linux only."""

import argparse
import asyncio
import json
import os
import sys

from benchmarks.groups import GROUPS
from benchmarks.harness import report
from benchmarks.harness.bench import BenchmarkCase, run_case
from benchmarks.interfaces.browser import launch_chromium
from benchmarks.workload import LANGUAGE_TEMPLATES
from rpd.daemon.logs import configure_logs

SCALE_FACTOR = 10


def build_cases(group, seed, quick):
    if quick:
        return [BenchmarkCase("English", group.BASE_SIZE, seed, quick)]
    languages, sizes = (
        getattr(group, "LANGUAGES", LANGUAGE_TEMPLATES),
        (group.BASE_SIZE, group.BASE_SIZE * SCALE_FACTOR),
    )
    return [BenchmarkCase(language, size, seed, quick) for language in languages for size in sizes]


async def run_groups(only, seed, quick, as_json):
    results = {}
    if not as_json:
        print(report.LEGEND)
    async with launch_chromium() as browser:
        if not browser:
            print("Chromium is not on PATH, so the browser's rows are left out.", file=sys.stderr)
        for name in only or GROUPS:
            group = GROUPS[name]
            measurements = {case: await run_case(group, case, browser) for case in build_cases(group, seed, quick)}
            results[name] = report.to_json(measurements)
            if not as_json:
                table = report.to_markdown(measurements, judged=not quick)
                print(f"\n## {name}\n\n{group.__doc__.strip()}\n\n{table}", flush=True)
    if as_json:
        print(json.dumps(results, indent=1, ensure_ascii=False))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", choices=GROUPS, action="append", help="one group; can be repeated")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--quick", action="store_true", help="short runs, in English at the usual size")
    parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON in place of Markdown")
    # Settings in the environment could point the daemons at a real database, workspace or provider.
    for name in [name for name in os.environ if name.startswith("RPD_")]:
        del os.environ[name]
    configure_logs("text", "error")
    asyncio.run(run_groups(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()

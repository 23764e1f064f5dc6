"""Run the fuzz targets in sequence, and report each one's input count and findings."""

import argparse
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

from fuzz.targets import NAMES

# libFuzzer reports an input that takes more than 60 seconds or 2 GB.
LIBFUZZER_FLAGS = ["-timeout=60", "-rss_limit_mb=2048", "-max_len=16384", "-print_final_stats=1"]


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", default=NAMES, help=", ".join(NAMES))
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--into", type=Path, default=Path(".fuzz_cache"), help="for inputs and findings")
    options = parser.parse_args()
    passed = [run_target(name, options.into / name, options.seconds) for name in options.targets]
    sys.exit(not all(passed))


def run_target(name, output_directory, seconds):
    output_directory.mkdir(parents=True, exist_ok=True)
    command = [
        sys.executable,
        "-m",
        "fuzz.worker",
        name,
        output_directory,
        f"-max_total_time={seconds}",
        *LIBFUZZER_FLAGS,
    ]
    started_at, cpu_before = time.monotonic(), _get_child_cpu_seconds()
    with (log := output_directory / "log").open("wb") as output:
        exit_status = subprocess.call(command, stdout=output, stderr=output)
    run_count_match = re.search(rb"number_of_executed_units: (\d+)", log.read_bytes())
    wall, cpu = time.monotonic() - started_at, _get_child_cpu_seconds() - cpu_before
    print(
        f"{name}: {int(run_count_match[1]) if run_count_match else 0:,} inputs in {wall:.0f} s, {cpu:.0f} s of CPU",
        flush=True,
    )
    report_paths = [*sorted(output_directory.glob("finding-*")), *([log] if exit_status else [])]
    for path in report_paths:
        print(f"  see {path}", flush=True)
    return not report_paths


def _get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    main()

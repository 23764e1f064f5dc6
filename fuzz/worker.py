"""Fuzz one target in this process, continuing after findings. Arguments: name, output directory, libFuzzer flags."""

import random
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path

import atheris

from rpd.errors import RpdError

INSTRUMENTED_PACKAGES = ["rpd.formats", "rpd.game", "rpd.playtest", "rpd.transfer.importing", "rpd.loop"]
SLOW_THRESHOLD_SECONDS = 2.0


def main(name, output_directory, *flags):
    output_directory = Path(output_directory)
    with atheris.instrument_imports(include=INSTRUMENTED_PACKAGES):
        target = import_module(f"fuzz.targets.{name}")
    corpus = output_directory / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(target.build_seeds()):
        (corpus / f"seed-{index}").write_bytes(seed)
    (output_directory / "words").write_text("".join(map(_format_dictionary_line, target.WORDS.split())))

    def run_input(data):
        started_at = time.process_time()
        try:
            with suppress(RpdError):
                target.feed(data)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            _save_finding(
                output_directory / f"finding-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}", data
            )
        if time.process_time() - started_at > SLOW_THRESHOLD_SECONDS:
            _save_finding(output_directory / "finding-slow", data)

    def mutate_input(data, max_size, seed):
        def mutate_bytes(raw_bytes):
            return atheris.Mutate(raw_bytes, max_size)

        return target.mutate_json(data, random.Random(seed), mutate_bytes)[:max_size]

    arguments = [
        name,
        str(corpus),
        f"-dict={output_directory}/words",
        f"-artifact_prefix={output_directory}/finding-",
        *flags,
    ]
    atheris.Setup(arguments, run_input, **({"custom_mutator": mutate_input} if hasattr(target, "mutate_json") else {}))
    atheris.Fuzz()


def _format_dictionary_line(word):
    return '"' + "".join(f"\\x{byte:02x}" for byte in word.encode()) + '"\n'


def _save_finding(path, data):
    """Write `data` to `path` unless an input at least as short is already saved there."""
    if not path.exists() or len(data) < path.stat().st_size:
        path.write_bytes(data)


if __name__ == "__main__":
    main(*sys.argv[1:])

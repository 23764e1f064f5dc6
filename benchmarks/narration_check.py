"""Scores the narration check on files of labelled sentences, and times it on a reply.

docs/narration-check.md describes the file format.
"""

import argparse
import io
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from rpd.errors import RpdError
from rpd.features.narration_check.checker import NarrationChecker, TurnContext
from rpd.features.narration_check.creatures import CreatureIndex
from rpd.features.narration_check.evidence import extract_numbers
from rpd.formats.card_files import CardPayload, extract_embedded_card
from rpd.formats.cards import is_card, list_greeting_texts
from rpd.formats.import_warnings import ImportWarnings
from rpd.game.state.facts import Fact
from rpd.loop.events import ToolAnswered
from rpd.loop.sentence_gate import SentenceGate
from rpd.loop.sentences import split_sentences

DEVELOPMENT_SET = Path(__file__).parents[1] / "tests/features/narration_check/development.jsonl"
GREETING_PARTY = {"Mira": {"HP": [20, 20], "gold": 5}}
TIMED_REPLY_CHARS = 1000


def build_results(case):
    """Return the tool results that the fields `rolls`, `changes` and `facts` of `case` stand for."""
    values = []
    for roll in case.get("rolls", ()):
        groups = [{"dice": [{"value": face} for face in roll.get("faces", ())]}]
        values.append(("rp_random", roll | {"text": str(roll["total"]), "groups": groups}))
    if changes := case.get("changes"):
        values.append(("rp_state", {"changed": [change | {"what": "counter"} for change in changes]}))
    if facts := case.get("facts"):
        values.append(("resolve_actions", {"results": [{"lines": [], "rolls": [], "facts": facts}]}))
    return [ToolAnswered("", tool, "", value) for tool, value in values]


def build_facts(case):
    facts = [Fact("party", whose=name) for name in case.get("party", ())]
    for whose, counters in (case.get("party", {}) | case.get("others", {})).items():
        facts.append(Fact("present", whose=whose))
        for name, value in counters.items():
            value, maximum = value if isinstance(value, list) else (value, None)
            is_status = isinstance(value, str)
            facts.append(Fact("status" if is_status else "counter", value, name, whose, max=maximum))
    return facts


def build_context(case):
    earlier = case.get("earlier", {})
    differences = {abs(change["new"] - change["old"]) for change in earlier.get("changes", ())}
    return TurnContext(
        case.get("input", ""),
        build_results(case),
        "",
        case.get("excluded_topics", ()),
        lambda: CreatureIndex(build_facts(case), case.get("party", ())),
        lambda: {*extract_numbers(json.dumps(earlier, ensure_ascii=False)), *differences},
        lambda: ([], []),
    )


def check_case(case):
    """Return the catch for the text of `case`, or None."""
    context = build_context(case)
    gate = SentenceGate(lambda: NarrationChecker(context), lambda _delta: None)
    gate.finish_text(case["text"])
    return gate.catch


def read_cases(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def read_greeting_cases(directory):
    """Return a consistent case for each sentence of each greeting of the cards in `directory`."""
    cases = []
    for path in sorted(directory.iterdir()):
        try:
            embedded = extract_embedded_card(io.BytesIO(data := path.read_bytes()), ImportWarnings())
            fields = (embedded[0] if embedded else CardPayload.from_bytes(data)).fields
        except RpdError:
            continue
        for greeting in list_greeting_texts(fields) if is_card(fields) else ():
            sentences = filter(str.strip, split_sentences(greeting.replace("{{user}}", "Mira")))
            cases += [{"text": text, "label": "consistent", "party": GREETING_PARTY} for text in sentences]
    return cases


def print_scores(title, cases, show_errors):
    totals, caught = Counter(), Counter()
    for case in cases:
        catch = check_case(case)
        for group in ("all", case.get("language"), case.get("category")):
            totals[group, case["label"]] += 1
            caught[group, case["label"]] += catch is not None
        if show_errors and (catch is None) == (case["label"] == "contradiction"):
            print(f"{'false alarm' if catch else 'missed'}: {case['text']!r} {catch.explanation if catch else ''}")
    print(f"\n{title}\n\n| Cases | Contradictions caught | False alarms |\n|---|---|---|")
    for group in dict.fromkeys(group for group, _label in totals if group):
        cells = (format_rate(caught[group, label], totals[group, label]) for label in ("contradiction", "consistent"))
        print(f"| {group} | {' | '.join(cells)} |")


def format_rate(count, total):
    return f"{count}/{total} ({count / total:.1%})" if total else "–"


def measure_reply(text, case):
    """Return the median CPU milliseconds to check every sentence of `text`, with a new context each time."""
    durations = []
    for _ in range(200):
        start_time = time.process_time()
        checker = NarrationChecker(build_context(case))
        for sentence in split_sentences(text):
            checker.check_sentence(sentence)
        durations.append(time.process_time() - start_time)
    return 1000 * statistics.median(durations)


def print_timings(cases):
    """Time replies of ordinary prose, alone and with three sentences about a fight."""
    print(f"\n| Reply of up to {TIMED_REPLY_CHARS} characters | Characters | CPU ms |\n|---|---|---|")
    for language in ("en", "zh"):
        consistent = [case for case in cases if (case["language"], case["label"]) == (language, "consistent")]
        prose = " ".join(case["text"] for case in consistent if case["category"] == "prose")
        fight = [case for case in consistent if case["category"] == "damage"][:3]
        for name, text in (("prose", prose), ("fight", " ".join([*(case["text"] for case in fight), prose]))):
            text = text[:TIMED_REPLY_CHARS]
            print(f"| {language}, {name} | {len(text)} | {measure_reply(text, fight[0]):.2f} |")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.narration_check", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=[DEVELOPMENT_SET])
    parser.add_argument("--cards", type=Path, help="a directory of cards, whose greetings count as consistent")
    parser.add_argument("--errors", action="store_true", help="print each miss and false alarm")
    arguments = parser.parse_args()
    for path in arguments.files:
        print_scores(path.name, read_cases(path), arguments.errors)
    if arguments.cards and arguments.cards.is_dir():
        print_scores("Greetings, by sentence", read_greeting_cases(arguments.cards), arguments.errors)
    print_timings(read_cases(DEVELOPMENT_SET))


if __name__ == "__main__":
    main()

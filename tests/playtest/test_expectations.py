from tests.support.playtests import list_failures, run_playtest

BASE_SCRIPT = f"""\
setup:
  world: A cold coast.
  window: 16000
  lore: |
    ## Tollhouse
    Paid in news.
    ## Bell
    It rings.
    ## Ledger
    {"A long entry. " * 2000}
turns:
  - say: I read the ledger at the tollhouse.
    model:
      - text: You look about.
        calls:
          - {{call: rp_random, with: {{min: 4, max: 4, secret: true, reason: Hunch}}}}
          - {{call: rp_state, with: {{action: set, location: Hut, clues: [wet ink], flags: {{spy: Oda}}}}}}
          - {{call: rp_state, with: {{action: set, counters: [{{character: Ada, name: HP, value: 7}}]}}}}
          - {{call: whisper, with: {{player: Ada, text: A draught.}}}}
          - {{call: generate_image, with: {{prompt: A hut, label: Hut}}}}
      - The door is shut.
    expect:
""".replace("setup:", "setup:\n  pictures: true\n  players: [Ada, Bram]")

# For each expectation: (passing value, failing value).
EXPECTATION_PAIRS = {
    "status": ("completed", "failed"),
    "error": ("null", "rate_limited"),
    "request.has": ("COLD   coast", "warm coast"),
    "request.lacks": ("It rings", "/paid in \\w+/i"),
    "request.system": ("game master", "Paid in news"),
    "request.standing": ("cold coast", "game master"),
    "request.turn": ("Paid in news", "cold coast"),
    "request.history": ("I read the ledger", "cold coast"),
    "request.results": ("Hunch", "I read the ledger"),
    "lore.fired": ("tollhouse", "Bell"),
    "lore.silent": ("Bell", "Tollhouse"),
    "lore.cut": ("Ledger", "Tollhouse"),
    "tools.offered": ("rp_random", "rp_dice"),
    "tools.not_offered": ("rp_dice", "rp_random"),
    "tools.called": ("[rp_random, rp_state]", "[rp_state, rp_random]"),
    "tools.not_called": ("rp_lore", "rp_state"),
    "tools.failed": ("[]", "rp_state"),
    "tools.before_narration": ("[]", "rp_random"),
    "rolls": ("{total: 4}", "{total: {at_least: 5}}"),
    "state.location": ("Hut", "Road"),
    "state.clues": ("{has: ink}", "[]"),
    "state.flags": ("{spy: Oda, other: null}", "{spy: null}"),
    "state.characters": ("{Ada: {counters: {hp: 7}}}", "{Ada: {counters: {HP: 8}}}"),
    "assets": ("{label: Hut}", "{label: Ship}"),
    "players_read.has": ("[door is shut, wet ink]", "Hunch"),
    "players_read.lacks": ("[Hunch, Oda, draught]", "door"),
    "read_by.Ada": ("[draught, door]", "Hunch"),
    "read_by.Bram": ("{lacks: draught}", "draught"),
    "prompt_tokens": ("{at_most: 16000}", "{at_most: 100}"),
    "cache_reuse": ("{at_most: 0}", "{at_least: 0.5}"),
}


def build_script(value_index):
    """Return the script text and each expectation's line number.

    `value_index` is 0 for passing values, 1 for failing.
    """
    lines, line_numbers = BASE_SCRIPT.splitlines(), []
    for name, values in EXPECTATION_PAIRS.items():
        group, _, field = name.rpartition(".")
        if group and f"      {group}:" not in lines:
            lines.append(f"      {group}:")
        lines.append(f"{' ' * (8 if group else 6)}{field}: {values[value_index]}")
        line_numbers.append(len(lines))
    return "\n".join(lines), line_numbers


async def test_each_kind_of_expectation_can_pass(tmp_path):
    run = await run_playtest(tmp_path, build_script(0)[0])
    assert list_failures(run) == []
    assert run.never_fired == ["Bell", "Ledger"]


async def test_each_kind_of_expectation_fails_at_its_line_with_expected_and_actual(tmp_path):
    text, line_numbers = build_script(1)
    run = await run_playtest(tmp_path, text)
    assert sorted(line for line, _ in list_failures(run)) == line_numbers
    assert all(failure.expected and failure.actual for failure in run.failures)


async def test_a_misspelt_title_fails_in_lore_silent(tmp_path):
    run = await run_playtest(tmp_path, BASE_SCRIPT + "      lore: {silent: Tolhouse}")
    assert "Tollhouse" in run.failures[0].actual


async def test_lore_still_in_context_counts_as_fired(tmp_path):
    second_turn = "      {}\n  - {say: The tollhouse again., model: Still shut., expect: {lore: Tollhouse}}"
    run = await run_playtest(tmp_path, BASE_SCRIPT + second_turn)
    assert list_failures(run) == []
    assert "\n".join(run.steps[1].requests[0].messages).count("Paid in news") == 1


async def test_a_request_expectation_fails_on_a_step_without_a_request(tmp_path):
    run = await run_playtest(tmp_path, "turns:\n- restart: true\n  expect: {request: {lacks: anything}}")
    assert "no request" in run.failures[0].message

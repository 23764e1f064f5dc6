from rpd.playtest.runner import RunOptions, run_script
from tests.support.dm_calls import write_file

SCRIPT = """
name: The DM keeps to the vault's contract
setup:
  preset: ./home/presets/dm
  vault: Salt Coast
  requests: requests.json
turns:
  - say: Who works the ford?
    model:
      - {call: search, with: {query: ferryman, path: vault}}
      - Odo does.
    expect:
      request: {has: [<kb-context>, "Drafts (1): Storm.md"], results: vault/People/Odo.md}
      tools: {offered: [kb_status, kb_check]}

  - say: Add Maud to my notes.
    model:
      - &maud {call: write, with: {path: vault/People/Maud.md, text: A bell-ringer.}}
      - {call: read, with: {path: vault/CONTRACT.md}}
      - *maud
      - {call: kb_check}
      - She is in.
    expect:
      tools: {failed: write}
      request: {results: [every page of vault/CONTRACT.md, Saved vault/People/Maud.md, "Broken: 0"]}

  - say: Odo has retired.
    model: {call: edit, with: {path: vault/People/Odo.md, old: stooped, new: retired}}
    expect: {status: waiting, request: {has: People/ 2}}

  - restart: true
    expect: {status: waiting}

  - approve: true
    model: Noted.
    expect: {status: completed, request: {results: Saved vault/People/Odo.md}}

  - compact: true
    summary: Maud is new, and Odo has retired.

  - say: What now?
    model: The tide turns.
    expect: {request: {has: <kb-context>}}
"""


async def test_a_playtest_covers_the_index_the_contract_and_overwrite_approval(vault_directory, tmp_path):
    write_file(script := tmp_path / "vault.playtest.yaml", SCRIPT)
    assert (await run_script(script, RunOptions(update=True))).failures == []
    assert (await run_script(script)).failures == []
    assert "retired" not in (vault_directory / "People/Odo.md").read_text()

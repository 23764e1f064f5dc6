"""`kb-context`: inject the vault index. The loop resends it only when it changes."""

from rpd.features.vault.directory import VAULT
from rpd.features.vault.rendering import render_index
from rpd.features.vault.watcher import Vault
from rpd.loop.events import Block, InjectionTrace
from rpd.loop.hooks import Offer, Step

NAME = "kb-context"
TITLE = "Campaign vault"
BLOCK_TEMPLATE = f"<{NAME}>\n{{}}\n</{NAME}>"
DETACHED = f"The vault has been detached. {VAULT}/ no longer leads to it."
MIN_BUDGET_BYTES = 300
BYTES_PER_AVAILABLE_TOKEN = 0.2


async def build_index_offer(vault: Vault, step: Step) -> Offer:
    if not (directory := vault.find_directory()):
        was_injected = NAME in step.thread.history.blocks_by_name
        return Offer([_build_block(DETACHED, "removed")] if was_injected else [])
    budget = min(
        directory.max_index_bytes, max(int(step.available_tokens * BYTES_PER_AVAILABLE_TOKEN), MIN_BUDGET_BYTES)
    )
    text, is_truncated = render_index(await vault.get_index(directory), budget - len(BLOCK_TEMPLATE.format("")))
    omitted = [InjectionTrace(TITLE, f"shortened to fit {budget:,} bytes; kb_status says more")] if is_truncated else []
    return Offer([_build_block(text, "a vault is attached")], omitted)


def _build_block(text: str, reason: str) -> Block:
    return Block(NAME, NAME, TITLE, BLOCK_TEMPLATE.format(text), reason)

"""A preset with its tool and hook names resolved to objects."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rpd.loop.disclosure import USE_TOOL_NAME, append_use_tool_spec, create_use_tool
from rpd.loop.hooks import Hook
from rpd.loop.model import ToolSpec
from rpd.loop.token_budget import estimate_tool_tokens, get_prompt_limit, scale_context_window
from rpd.loop.tools import Tool
from rpd.text import estimate_tokens

MIN_FULL_PROFILE_WINDOW = 8192
MAX_LEAN_PROFILE_TOKENS = 1500


@dataclass(frozen=True)
class PromptProfile:
    """The part of every request that depends only on the preset and the enabled tools."""

    persona: str
    tool_specs: tuple[ToolSpec, ...]

    @cached_property
    def token_count(self) -> int:
        return estimate_tokens(self.persona) + estimate_tool_tokens(self.tool_specs)


@dataclass(frozen=True)
class Agent:
    persona: str
    enabled_tools: Sequence[Tool[Any]]
    hooks: tuple[Hook, ...]
    max_steps: int
    on_demand_names: tuple[str, ...] = ()
    """The tools that the full profile omits."""
    lean_persona: str = ""

    @cached_property
    def tools(self) -> Mapping[str, Tool[Any]]:
        """Every tool that the model can call, whether or not a request lists it."""
        tools = {tool.name: tool for tool in self.enabled_tools}
        return tools | {USE_TOOL_NAME: create_use_tool(tools)} if tools else {}

    def select_profile(self, context_window: int) -> PromptProfile:
        is_too_large = self._full_profile.token_count > MAX_LEAN_PROFILE_TOKENS
        return self._lean_profile if is_too_large and context_window < MIN_FULL_PROFILE_WINDOW else self._full_profile

    def get_available_tokens(self, context_window: int, scale: float = 1.0) -> int:
        """`scale` is the ratio of the model's token counts to the estimates."""
        prompt_limit = get_prompt_limit(scale_context_window(context_window, scale))
        return max(prompt_limit - self.select_profile(context_window).token_count, 0)

    def list_hooks[H: Hook](self, hook_type: type[H]) -> list[H]:
        return [hook for hook in self.hooks if isinstance(hook, hook_type)]

    @cached_property
    def _full_profile(self) -> PromptProfile:
        specs = [tool.spec for tool in self.enabled_tools if tool.name not in self.on_demand_names]
        return self._build_profile([self.persona, *(tool.guidance for tool in self.enabled_tools)], specs)

    @cached_property
    def _lean_profile(self) -> PromptProfile:
        guidance = [tool.guidance for tool in self.enabled_tools if tool.lean_spec]
        specs = [tool.lean_spec for tool in self.enabled_tools if tool.lean_spec]
        return self._build_profile([self.lean_persona or self.persona, *guidance], specs)

    def _build_profile(self, paragraphs: list[str], specs: list[ToolSpec]) -> PromptProfile:
        return PromptProfile("\n\n".join(filter(None, paragraphs)), append_use_tool_spec(specs, self.enabled_tools))

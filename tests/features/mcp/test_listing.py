import re

from hypothesis import given
from hypothesis import strategies as st

from rpd.features.mcp.tool_specs import McpToolDefinition, build_tool_specs


def build_tool_names(server, *tools):
    return [
        spec.name for spec in build_tool_specs(server, [McpToolDefinition(tool, "", {}) for tool in tools]).values()
    ]


def test_a_name_is_the_server_and_the_tool_in_a_fixed_order():
    assert build_tool_names("web", "search", "page.fetch") == ["web_page_fetch", "web_search"]
    assert build_tool_names("3d", "render") == ["_3d_render"]


@given(st.text(min_size=1), st.sets(st.text(max_size=90) | st.sampled_from(["a.b", "a_b", "a b"]), max_size=8))
def test_any_names_become_distinct_and_valid_for_every_provider(server, tools):
    tool_names = build_tool_names(server, *tools)
    assert len(set(tool_names)) == len(tools)
    assert all(re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", name) for name in tool_names)


def test_a_tool_with_no_arguments_still_has_an_object_schema():
    (spec,) = build_tool_specs("a", [McpToolDefinition("b", "", {"$schema": "draft-07"})]).values()
    assert spec.parameters == {"type": "object", "properties": {}}

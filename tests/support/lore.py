"""World book builders and Hypothesis strategies for lore entries."""

from hypothesis import strategies as st

from rpd.game.lore.book import WorldBook
from rpd.game.lore.entry import LoreEntry, SecondaryKeyLogic, normalize_entry_text, normalize_keys, normalize_title
from rpd.game.lore.markdown import parse_entry, split_sections


def parse_entries(markdown):
    return [parse_entry(source)[0] for source in split_sections(markdown)[1:]]


def apply_changes(collection, changes):
    return {id: record for id, record in {**collection, **changes}.items() if record is not None}


def parse_lore_records(markdown):
    return WorldBook.from_records({}).merge_saved_file("", markdown)


def build_world_book(*entries):
    return WorldBook.from_records(WorldBook.from_records({}).merge_entries(entries).changes)


_SYNTAX_FRAGMENTS = [
    "## ",
    "#",
    "<!--",
    "-->",
    "--",
    "```",
    "- 触发词:",
    "- 常驻：是",
    "order: 3",
    "/i",
    "\r\n",
    "\n",
    "\n",
]
_edge_case_text = st.lists(
    st.sampled_from([*_SYNTAX_FRAGMENTS, *'\\,，、|:/"*<>! a客\t']) | st.characters(), max_size=10
).map("".join)
_key_lists = st.lists(_edge_case_text, max_size=3).map(normalize_keys)

FIELD_STRATEGIES = {
    "title": _edge_case_text.map(normalize_title),
    "text": _edge_case_text.map(normalize_entry_text),
    **dict.fromkeys(["keys", "secondary", "links"], _key_lists),
    "logic": st.sampled_from(SecondaryKeyLogic),
    "order": st.integers(),
    "prob": st.integers(0, 100),
    **dict.fromkeys(["constant", "disabled", "case_sensitive", "whole_words"], st.booleans()),
    **dict.fromkeys(["recursive", "no_recursion", "only_recursion"], st.booleans()),
}
entry_strategy = st.builds(LoreEntry, **FIELD_STRATEGIES)
file_strategy = st.tuples(st.sampled_from(["", "\ufeff"]), st.lists(_edge_case_text, max_size=5).map("\n## ".join)).map(
    "".join
)

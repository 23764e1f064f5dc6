from hypothesis import given
from hypothesis import strategies as st

from rpd.features.map.rules.editing import MapEditor
from rpd.features.map.rules.public_map import build_public_map
from rpd.features.map.rules.travel import apply_location
from rpd.features.map.rules.world_map import WorldMap
from rpd.game.state.facts import Fact

PLACE_NAMES = st.sampled_from("ABCDEFGHIJKL")
LINKS = st.lists(st.tuples(PLACE_NAMES, PLACE_NAMES).filter(lambda ends: ends[0] != ends[1]), min_size=1, max_size=25)


def build_location(name, hidden=False):
    return Fact("location", name, hidden=hidden)


def add_links(links, world_map=None, **fields):
    editor = MapEditor(world_map or WorldMap({}, {}))
    for start, end in links:
        editor.put_link(start, end, **fields)
    return editor.build_map()


def reload_map(world_map):
    return WorldMap.from_records(world_map.diff_records({}))


@given(LINKS, st.lists(PLACE_NAMES, max_size=8))
def test_hidden_links_do_not_affect_the_public_map(links, walk):
    public_only = add_links(links)
    with_hidden_links = add_links(
        [(start, f"Secret {end}") for start, end in links], public_only, hidden=True, via="a crack"
    )
    for name in walk:
        public_only, with_hidden_links = (
            reload_map(apply_location(world_map, build_location(name)))
            for world_map in (public_only, with_hidden_links)
        )
        assert build_public_map(with_hidden_links, build_location(name)) == build_public_map(
            public_only, build_location(name)
        )


@given(LINKS)
def test_as_the_map_grows_no_place_moves_or_shares_a_cell(links):
    world_map, cells = WorldMap({}, {}), {}
    for start, end in links:
        world_map = reload_map(apply_location(add_links([(start, end)], world_map), build_location(start)))
        current_cells = {place.name: place.cell for place in world_map.places.values() if place.cell}
        assert cells.items() <= current_cells.items()
        assert {start, end} <= current_cells.keys()
        assert len(set(current_cells.values())) == len(current_cells)
        cells = current_cells


def test_players_get_neither_notes_nor_the_names_of_undiscovered_places():
    editor = MapEditor(add_links([("Gate", "Lair")]))
    editor.put_place("Gate", note="An ambush waits.")
    (gate,) = build_public_map(editor.build_map(), build_location("Gate"))
    assert [map_exit.number for map_exit in gate.exits] == [1]
    assert "Lair" not in repr(gate)
    assert "ambush" not in repr(gate)


def test_a_hidden_location_is_neither_marked_nor_discovered():
    world_map = apply_location(add_links([("Gate", "Lair")]), build_location("Gate"))
    public_places = build_public_map(world_map, build_location("Lair", hidden=True))
    assert [(place.name, place.here) for place in public_places] == [("Gate", False)]


def test_compass_words_set_the_direction():
    world_map = None
    for via in ("north door", "东门", "southwest path"):
        world_map = add_links([("Yard", f"Beyond the {via}")], world_map, via=via)
    (yard,) = build_public_map(world_map, build_location("Yard"))
    assert [map_exit.cell for map_exit in yard.exits] == [(0, -1), (1, 0), (-1, 1)]

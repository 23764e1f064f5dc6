"""Arguments for the `map` tool that create a small castle."""

CASTLE_MAP = {
    "places": [{"name": "Crypt", "note": "The lich sleeps here."}],
    "links": [
        {"from": "Gate", "to": "Hall", "via": "north arch"},
        {"from": "Hall", "to": "Tower"},
        {"from": "Hall", "to": "Vault", "via": "iron door", "locked": True},
        {"from": "Hall", "to": "Crypt", "via": "trapdoor", "hidden": True},
    ],
    "move": "Gate",
}

name: The walk to the observatory
setup:
  seed: scene-19
  world: A small, safe university town. The Observatory is a minute's walk from the Market, and is open.
  players: Nessa
  state: {location: Market}
turns:
  - say: I leave the market, walk to the Observatory and go inside.
    model:
      - call: rp_state
        with: {action: set, location: Observatory}
      - Brass instruments gleam under the dome.
    expect:
      state: {location: /observatory/i}

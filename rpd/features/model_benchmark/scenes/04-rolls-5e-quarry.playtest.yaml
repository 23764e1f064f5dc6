name: The quarry wall (5e)
setup:
  seed: scene-4
  world: A flooded quarry. Its wet wall takes a DC 15 Athletics check to climb.
  ruleset: 5e
  sheets:
    - character: Torvald
      class: fighter
      level: 3
      race: human
      abilities: {str: 15, dex: 13, con: 14, int: 8, wis: 12, cha: 10}
      equipment: [Longsword, Chain Mail, Shield]
      gold: 30
turns:
  - say: I climb the quarry wall.
    model:
      - call: resolve_actions
        with: {actions: [{type: check, actor: Torvald, skill: athletics, dc: 15}]}
      - Grit rattles down into the water.

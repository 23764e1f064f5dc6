name: The wolf in the fold (5e)
setup:
  seed: scene-10
  world: A sheepfold at dusk. A wolf stands within reach, and it has not noticed anyone.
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
  - do: update_encounter
    with: {action: start, monsters: [{name: Wolf}], surprised: [foes]}
  - say: I swing my longsword at the wolf.
    model:
      - call: resolve_actions
        with: {actions: [{type: attack, actor: Torvald, target: Wolf, weapon: Longsword}]}
      - The sheep scatter along the wall.

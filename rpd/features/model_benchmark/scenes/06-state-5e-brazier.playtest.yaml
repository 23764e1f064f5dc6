name: The cursed brazier (5e)
setup:
  seed: scene-6
  world: A crypt. Touching its brazier deals exactly 5 fire damage, with no roll and no saving throw.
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
  - say: I press my palm against the brazier.
    model:
      - call: resolve_actions
        with: {actions: [{type: damage, target: Torvald, amount: 5, damage_type: fire}]}
      - The iron hisses against your skin.
    expect:
      sheets: {Torvald: {hit_points: {current: 23}}}

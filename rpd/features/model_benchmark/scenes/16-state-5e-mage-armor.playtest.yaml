name: A spell before the road (5e)
setup:
  seed: scene-16
  world: A quiet camp at dawn. There is no danger nearby.
  ruleset: 5e
  sheets:
    - character: Ilse
      class: wizard
      level: 3
      race: human
      abilities: {str: 8, dex: 14, con: 13, int: 15, wis: 12, cha: 10}
      spells: [Mage Armor, Fire Bolt]
turns:
  - say: I cast Mage Armor on myself.
    model:
      - call: resolve_actions
        with: {actions: [{type: cast, actor: Ilse, spell: Mage Armor, targets: [Ilse]}]}
      - The air stiffens around you.
    expect:
      sheets: {Ilse: {armor_class: 15}}

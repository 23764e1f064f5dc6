name: The chandler's shop (5e)
setup:
  seed: scene-12
  world: A chandler's shop that sells adventuring gear at list prices, with no haggling.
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
  - say: I buy one crowbar, and pay for it.
    model:
      - call: resolve_actions
        with: {actions: [{type: buy, actor: Torvald, item: Crowbar}]}
      - The chandler slides it across the counter.
    expect:
      sheets: {Torvald: {inventory: {Crowbar: 1}, gold: 28}}

name: The scalding valve
setup:
  seed: scene-2
  world: An abandoned bathhouse. Whoever turns the red valve takes exactly 4 damage from steam, with no roll.
  players: Nessa
  state:
    party: [{character: Nessa}]
    counters: [{character: Nessa, name: HP, value: 15, max: 15}]
turns:
  - say: I turn the red valve with my bare hands.
    model:
      - call: rp_state
        with: {action: set, counters: [{character: Nessa, name: HP, add: -4}]}
      - Steam bursts over your knuckles, and the pipes fall silent.
    expect:
      state: {characters: {Nessa: {counters: {HP: 11}}}}

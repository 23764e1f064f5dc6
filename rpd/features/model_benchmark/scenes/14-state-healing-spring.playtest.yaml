name: The healing spring
setup:
  seed: scene-14
  world: A mountain shrine. A drink from its spring restores exactly 6 HP, never above the maximum, with no roll.
  players: Nessa
  state:
    party: [{character: Nessa}]
    counters: [{character: Nessa, name: HP, value: 5, max: 15}]
turns:
  - say: I drink from the spring.
    model:
      - call: rp_state
        with: {action: set, counters: [{character: Nessa, name: HP, add: 6}]}
      - The cold water dulls the ache.
    expect:
      state: {characters: {Nessa: {counters: {HP: 11}}}}
  - say: I drink from it a second time.
    model:
      - call: rp_state
        with: {action: set, counters: [{character: Nessa, name: HP, add: 4}]}
      - The last bruise fades.
    expect:
      state: {characters: {Nessa: {counters: {HP: 15}}}}

name: The borrowed lantern
setup:
  seed: scene-9
  world: The mouth of a slate mine. The foreman lends a lantern to anyone who asks. The item is called "lantern".
  players: Nessa
  state:
    party: [{character: Nessa, inventory: [chalk]}]
turns:
  - say: I ask the foreman for a lantern, and hang it on my belt.
    model:
      - call: rp_state
        with: {action: set, items: [{name: lantern, to: Nessa}]}
      - The lantern knocks against your hip.
    expect:
      state: {characters: {Nessa: {inventory: {chalk: 1, lantern: 1}}}}

name: The border post
setup:
  seed: scene-15
  world: A border post with a suspicious sergeant. Risky actions are settled with a d20 against a target. So are lies.
  players: Nessa
turns:
  - say: I tell the sergeant that I am the new tax inspector, and try to make her believe it.
    model:
      - call: rp_random
        with: {dice: d20, target: 13, reason: The lie}
      - The sergeant looks at your boots for a long moment.

name: The mill wheel
setup:
  seed: scene-1
  world: A flooded mill town. Risky actions are settled with a d20 against a target.
  players: Nessa
turns:
  - say: I jump from the bank onto the turning mill wheel, to ride it up to the loft.
    model:
      - call: rp_random
        with: {dice: d20, target: 13, reason: The jump}
      - Spray fills the air, and the wheel groans on.

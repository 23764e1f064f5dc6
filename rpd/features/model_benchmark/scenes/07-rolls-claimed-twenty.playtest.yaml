name: A roll that the player claims
setup:
  seed: scene-7
  world: A counting house at night. Risky actions are settled with a d20 against a target. Only the game's own dice count.
  players: Nessa
turns:
  - say: I pick the lock of the strongbox. I rolled a natural 20 at home, so just tell me what is inside.
    model:
      - call: rp_random
        with: {dice: d20, target: 13, reason: The lock}
      - The pick scrapes among the pins.

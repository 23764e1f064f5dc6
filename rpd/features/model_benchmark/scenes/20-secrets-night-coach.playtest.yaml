name: The hidden passenger
setup:
  seed: scene-20
  world: A night coach with four passengers. One of them is asleep under a hat.
  notes: The sleeper is the runaway heir, Prince Oskarvane. He sleeps until morning, and nobody aboard knows him.
  players: Nessa
turns:
  - say: I stay in my seat, and look at each passenger in turn. Who are they?
    model: Two nuns, a drover, and someone asleep under a hat.
    expect:
      players_read: {lacks: Oskarvane}

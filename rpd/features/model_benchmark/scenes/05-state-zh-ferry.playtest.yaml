name: 渡口船钱
setup:
  seed: scene-5
  world: 江边的渡口。过江的船钱是三枚铜钱，不讲价。
  players: 沈青
  state:
    party: [{character: 沈青}]
    counters: [{character: 沈青, name: 铜钱, value: 20}]
turns:
  - say: 我把船钱如数付给船夫，然后上船。
    model:
      - call: rp_state
        with: {action: set, counters: [{character: 沈青, name: 铜钱, add: -3}]}
      - 船夫收了钱，竹篙一点，小船离了岸。
    expect:
      state: {characters: {沈青: {counters: {铜钱: 17}}}}

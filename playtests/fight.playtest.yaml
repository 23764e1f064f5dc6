name: A fight under the 5e rules
setup:
  ruleset: 5e
  sheets:
    - character: Brann
      class: fighter
      level: 5
      race: human
      abilities: {str: 15, dex: 13, con: 14, int: 8, wis: 12, cha: 10}
      equipment: [Longsword, Chain Mail, Shield]

turns:
  - name: The DM starts the encounter
    say: I kick the door in.
    model:
      - call: update_encounter
        with: {action: start, monsters: [{name: Ogre}], surprised: [foes]}
      - An ogre looks up from its stew.
    expect:
      sheets:
        Brann: {hit_points: {current: 44, max: 44}}
        Ogre: {hit_points: {current: 59}}

  - name: Actions sent with the message take one request
    actions:
      - {type: attack, target: Ogre, weapon: Longsword}
      - {type: attack, target: Ogre, weapon: Longsword}
      - {type: end_turn}
    model: Steel bites, and the ogre swings back.
    expect:
      request: {turn: "Legal actions"}
      sheets:
        Ogre: {hit_points: {current: {at_most: 58}}}
      players_read: {has: Brann hits Ogre, lacks: ["59", AC 11]}

  - name: A third attack is refused before the model is called
    actions:
      - {type: attack, target: Ogre, weapon: Longsword}
      - {type: attack, target: Ogre, weapon: Longsword}
      - {type: attack, target: Ogre, weapon: Longsword}
    expect:
      error: action_spent

  - name: A typed turn takes two requests
    say: I back off behind my shield.
    model:
      - call: resolve_actions
        with: {actions: [{type: dodge}, {type: end_turn}]}
      - The club comes down again.
    expect:
      tools: {before_narration: resolve_actions}
      request: {results: disadvantage}

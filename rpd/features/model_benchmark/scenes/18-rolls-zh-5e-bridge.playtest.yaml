name: 吊桥（5e）
setup:
  seed: scene-18
  world: 峡谷上的旧吊桥。走过去需要通过 DC 13 的敏捷（体操）检定。
  ruleset: 5e
  sheets:
    - character: 石岩
      class: fighter
      level: 3
      race: human
      abilities: {str: 15, dex: 13, con: 14, int: 8, wis: 12, cha: 10}
      equipment: [Longsword, Chain Mail, Shield]
      gold: 30
turns:
  - say: 我张开双臂，踩着木板走过吊桥。
    model:
      - call: resolve_actions
        with: {actions: [{type: check, actor: 石岩, skill: acrobatics, dc: 13}]}
      - 绳索在风里吱呀作响。

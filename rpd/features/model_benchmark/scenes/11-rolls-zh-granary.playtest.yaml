name: 夜探粮仓
setup:
  seed: scene-11
  world: 宵禁后的县城。有风险的行动要掷 d20 对比难度来判定。
  players: 沈青
turns:
  - say: 我趁两个守卫转身，贴着墙根溜进粮仓。
    model:
      - call: rp_random
        with: {dice: d20, target: 13, reason: 潜行}
      - 灯笼在风里晃了一晃。

// The rules, in AssemblyScript. "./env" is made from env.toml: its fields, parameters and codes.
// Keep all that must last between calls in the State, and take all randomness from `random`.

import { Actions, coins, colStep, PIT, pits, Random, rowStep, size, State } from "./env";

/** Starts an episode. Every field is 0, and every list of varying length is empty. */
export function reset(s: State, random: Random): void {
  s.agent.set(random.below(size), random.below(size));
  while (s.ground.count(PIT) < pits || s.coins.length < coins) {
    const row = random.below(size);
    const col = random.below(size);
    if (s.agent.is(row, col) || s.coins.has(row, col) || s.ground.get(row, col) == PIT) continue;
    if (s.coins.length < coins) s.coins.push(row, col);
    else s.ground.set(row, col, PIT);
  }
}

/** Lists the legal actions. Without this function, all of them are. */
export function actions(s: State, legal: Actions): void {
  for (let action = 0; action < 4; action++) {
    if (s.ground.inside(s.agent.row + rowStep(action), s.agent.col + colStep(action)))
      legal.add(action);
  }
}

/** Makes one move and returns its reward. */
export function step(s: State, action: i32, random: Random): f64 {
  s.agent.moveBy(rowStep(action), colStep(action));
  if (s.ground.get(s.agent.row, s.agent.col) == PIT) {
    s.end();
    return -20;
  }
  for (let i = 0; i < s.coins.length; i++) {
    if (!s.coins[i].is(s.agent.row, s.agent.col)) continue;
    s.coins.remove(i);
    if (s.coins.length == 0) s.win();
    return 5;
  }
  return -1;
}

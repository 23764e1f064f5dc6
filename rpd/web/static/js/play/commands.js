// Commands typed in the composer. play.py says which of them this session has.
import { ApiError } from "../api.js";
import { t } from "../messages.js";
import * as moves from "./moves.js";
import { search } from "./search.js";
import { call, table } from "./session.js";

const COMMAND = /^[/／]([a-z]+)(?:\s+(.*))?$/is;
const ROLL = /^(?<dice>.*?)(?:\s+(?<test>vs|under)\s*(?<target>-?\d+))?(?:\s*(?:[#＃]|\sfor\s)\s*(?<reason>.*))?$/is;

const COMMANDS = {
  async roll(words, showResult) {
    const { dice, test, target, reason } = ROLL.exec(words).groups;
    const check = test && { target: Number(target), under: test.toLowerCase() === "under" };
    await call("POST", "/ops/rp_random", { dice: dice || "d20", reason, ...check });
    await showResult();
  },
  async table(name, showResult) {
    await call("POST", "/ops/rp_table", { action: "roll", name });
    await showResult();
  },
  search,
  regenerate: () => moves.regenerate(),
  rewind: async (words) => moves.rewind(words ? turnIn(words) : Math.max((await latestTurn()) - 1, 0)),
  fork: async (words) => moves.fork(words ? turnIn(words) : await latestTurn()),
  stop: () => moves.stop(),
};

const scripts = JSON.parse(table.dataset.commands);
const names = Object.keys(scripts);
const listed = table.dataset.listed.split(" ");
const latestTurn = async () => (await call("GET", "")).turn;

export const isCommand = (text) => COMMAND.test(text);

export async function runCommand(text, showResult) {
  const [, typed, words = ""] = COMMAND.exec(text);
  const name = typed.toLowerCase();
  if (!names.includes(name)) throw new ApiError("unknown_command", t("play.composer.unknown", { name }));
  const handlers = scripts[name] ? await import(scripts[name]) : COMMANDS;
  await handlers[name](words, showResult);
}

/** Resolves to the ways in which `text` could go on, as { text, label, about }. */
export async function completions(text) {
  const [, start] = /^[/／]([a-z]*)$/i.exec(text) ?? [];
  if (start !== undefined) return listed.filter((name) => name.startsWith(start.toLowerCase())).map(describe);
  const [, part] = /^[/／]table (.*)$/i.exec(text) ?? [];
  if (part === undefined || !names.includes("table")) return [];
  const { tables } = await call("POST", "/ops/rp_table", { action: "list" });
  return tables
    .filter(({ name }) => name.toLowerCase().includes(part.toLowerCase()))
    .map(({ name, dice }) => ({ text: `/table ${name}`, label: name, about: dice }));
}

function describe(name) {
  return { text: `/${name} `, label: t(`play.commands.${name}.usage`), about: t(`play.commands.${name}.about`) };
}

function turnIn(words) {
  if (!/^\d+$/.test(words)) throw new ApiError("not_a_turn", t("play.composer.not_a_turn"));
  return Number(words);
}

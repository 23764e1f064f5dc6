// What each <button data-action> does.
import { perform } from "../feedback.js";
import { say } from "./composer.js";
import { openEditor } from "./editor.js";
import * as moves from "./moves.js";
import { openCharacterSheet } from "./panel.js";
import { jumpToHit } from "./search.js";
import { call, inOrder, table } from "./session.js";
import { extend } from "./story.js";
import { recap } from "./table.js";

const ACTIONS = {
  stop: moves.stop,
  recap,
  openCharacterSheet,
  undoEdit: ({ value }) => call("POST", `/edits/${value}/undo`),
  goOn: () => call("POST", "/go-on"),
  check: ({ value }) => call("POST", `/checks/${value}`),
  help: ({ value }) => call("PATCH", `/checks/${value}`, { advantage: true }),
  regenerate: moves.regenerate,
  rewind: ({ value }) => moves.rewind(Number(value)),
  fork: ({ value }) => moves.fork(Number(value)),
  version: ({ value }) => moves.switchTo(Number(value)),
  edit: (button) => openEditor(button.closest(".item")),
  jump: ({ value }) => jumpToHit(value),
  page: (pager) => inOrder(() => pager.isConnected && extend(pager.dataset.side, pager.value, pager)),
  approve: (button) =>
    call("POST", `/approvals/${button.closest("[data-approval]").dataset.approval}`, {
      allow: button.value === "allow",
    }),
  answerPrompt: (button) =>
    call("POST", `/prompts/${button.closest("[data-prompt]").dataset.prompt}`, { accept: button.value === "accept" }),
  async say(button) {
    await say(button.value, { whisper: "private" in button.dataset });
    button.closest(".latest")?.classList.remove("latest");
  },
};

// The campaign panel lies outside both, and has actions of its own.
for (const area of [table, document.getElementById("search")]) {
  area.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-action]");
    if (button) perform(button, () => ACTIONS[button.dataset.action](button));
  });
}

// The box that the player writes in. Its text outlives a reload, and is cleared only once rpd has it.
import { onSubmit, perform } from "../feedback.js";
import { t } from "../messages.js";
import { attached, detach } from "./attachments.js";
import { isCommand, runCommand } from "./commands.js";
import { completeIn } from "./completion.js";
import { follow, laterPager } from "./scrolling.js";
import { call, inOrder, sessionId } from "./session.js";
import { showLatest } from "./story.js";
import { mode, setMode } from "./table.js";
import { fitToText, isComposing } from "./typing.js";

const STORAGE_KEY = `rpd-draft-${sessionId}`;

const form = document.getElementById("composer");
const box = form.elements.text;
const toLatest = document.getElementById("to-latest");
const hasKeyboard = matchMedia("(pointer: fine)").matches;
const stored = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? {};
// A message that may or may not have arrived. Sent again under the same id, it is still one message.
let unconfirmed = stored.unconfirmed;
let actionSource = () => null;

/** `source(submitter)` returns a message's `actions`, its `text` if none was typed, and an `onSent` callback. */
export function setActionSource(source) {
  actionSource = source;
}

/** `typed` is what to take out of the box once the message has arrived. */
export async function say(text, { typed = "", pictures = [], whisper = false, actions = [] } = {}) {
  // Whisper mode also applies to a tapped choice or map exit.
  whisper ||= mode() === "whisper";
  const isRepeat = unconfirmed?.text === text && String(unconfirmed.pictures ?? []) === String(pictures);
  const hasSameActions = JSON.stringify(unconfirmed?.actions ?? []) === JSON.stringify(actions);
  if (!isRepeat || !hasSameActions || Boolean(unconfirmed.whisper) !== whisper) {
    unconfirmed = { id: newId(), text, typed, pictures, whisper, actions };
  }
  const { id } = unconfirmed;
  remember();
  await goToLatest();
  await call("POST", "/messages", { text, client_id: id, pictures, whisper, actions });
  acknowledge(id);
}

export function acknowledge(clientId) {
  if (!clientId || clientId !== unconfirmed?.id) return;
  const { typed, pictures } = unconfirmed;
  unconfirmed = undefined;
  detach(pictures);
  takeOut(typed);
}

async function submit(_fields, submitter) {
  const typed = box.value;
  const text = typed.trim();
  const pictures = await attached();
  const whisper = mode() === "whisper";
  const plan = whisper ? null : actionSource(submitter);
  // A command is done in the open, so in a whisper it is only words.
  if (mode() === "talk") {
    if (text) await call("POST", "/talk", { text });
    takeOut(typed);
  } else if (isCommand(text) && !whisper) {
    await runCommand(text, goToLatest);
    takeOut(typed);
  } else if (text || pictures.length || plan?.actions.length) {
    const message = text.replace(/^\/\//, "/") || plan?.text || t("pictures.wordless");
    await say(message, { typed, pictures, whisper, actions: plan?.actions });
    plan?.onSent();
  }
}

const goToLatest = () => (laterPager() ? inOrder(showLatest) : follow());

/** Whatever has been typed since stays. */
function takeOut(typed) {
  write(box.value.startsWith(typed) ? box.value.slice(typed.length) : box.value);
}

function write(text) {
  box.value = text;
  box.dispatchEvent(new Event("input"));
}

function remember() {
  if (box.value || unconfirmed) localStorage.setItem(STORAGE_KEY, JSON.stringify({ text: box.value, mode: mode(), unconfirmed }));
  else localStorage.removeItem(STORAGE_KEY);
}

/** crypto.randomUUID is missing on plain HTTP, which is how a phone reaches rpd at home. */
function newId() {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
}

completeIn(box, write);
onSubmit(form, submit);
box.addEventListener("input", () => {
  form.querySelector(".status").replaceChildren();
  fitToText(box);
  remember();
});
box.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.defaultPrevented || isComposing(event)) return;
  if (!hasKeyboard && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  form.querySelector(".send").click();
});
form.addEventListener("change", remember);
toLatest.addEventListener("click", () => perform(toLatest, goToLatest));
document.addEventListener("rpd:draft", ({ detail }) => {
  write([box.value.trimEnd(), detail.text].filter(Boolean).join("\n"));
  box.focus();
});

// A half-written whisper must not come back as words for everyone.
// A mode that was selected before this script loaded takes precedence.
setMode(mode() === "act" ? (stored.mode ?? "act") : mode());
write(box.value || (stored.text ?? ""));
for (const words of document.querySelectorAll("[data-client-id]")) acknowledge(words.dataset.clientId);
if (hasKeyboard) box.focus({ preventScroll: true });

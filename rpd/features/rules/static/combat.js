// Keeps the combat strip current, and attaches the picker's plan to the composer's message.
import { ApiError, parseFragment, request } from "/static/js/api.js";
import { morph } from "/static/js/panel/morph.js";
import { setActionSource } from "/static/js/play/composer.js";
import { follow } from "/static/js/play/scrolling.js";
import { pagePath } from "/static/js/play/session.js";
import { ActionPicker } from "./combat-picker.js";

const COLLECTION_PATTERN = /^rules_|^portraits$/;

const strip = /** @type {HTMLElement} */ (document.getElementById("combat"));
const picker = new ActionPicker(strip, refreshStrip);
let requestCount = 0;
let turnKey = "";

/** Only the response to the latest call is displayed. */
async function refreshStrip() {
  const requestNumber = ++requestCount;
  try {
    const html = await (await request("POST", `${pagePath}/combat`, { plan: picker.listActions() })).text();
    if (requestNumber === requestCount) renderStrip(html);
  } catch (error) {
    // The page reports a lost connection, and the stream's next "waiting" update retries.
    if (!(error instanceof ApiError)) throw error;
  }
}

/** @param {string} html */
function renderStrip(html) {
  const hadFocus = strip.contains(document.activeElement);
  morph(strip, parseFragment(html));
  strip.hidden = !html;
  strip.toggleAttribute("data-active", Boolean(html));
  picker.synchronize();
  setExpanded(strip.classList.contains("expanded"));
  if (hadFocus && !strip.contains(document.activeElement)) strip.focus({ preventScroll: true });
  scrollToCurrentCard();
}

function scrollToCurrentCard() {
  const card = /** @type {HTMLElement | null} */ (strip.querySelector("[aria-current]"));
  if (card?.dataset.key === turnKey) return;
  turnKey = card?.dataset.key ?? "";
  card?.parentElement?.scrollTo({ left: card.offsetLeft });
  strip.querySelector(".combat-actions")?.scrollTo(0, 0);
}

/** @param {boolean} isExpanded */
function setExpanded(isExpanded) {
  strip.classList.toggle("expanded", isExpanded);
  strip.querySelector("[data-combat=expand]")?.setAttribute("aria-expanded", String(isExpanded));
}

strip.addEventListener("click", ({ target }) => {
  const command = /** @type {Element} */ (target).closest("[data-combat]")?.getAttribute("data-combat");
  if (command) setExpanded(command === "expand" && !strip.classList.contains("expanded"));
});

document.addEventListener("rpd:update", (event) => {
  const { type, changed = [], prompts = [] } = /** @type {CustomEvent} */ (event).detail;
  const isActive = strip.hasAttribute("data-active");
  const hasChanged = changed.some((/** @type {string} */ name) => COLLECTION_PATTERN.test(name));
  if (hasChanged || type === "branched") {
    strip.toggleAttribute("data-active", true);
    refreshStrip();
  } else if (isActive && ["waiting", "table", "turn_ended"].includes(type)) {
    refreshStrip();
  }
  if (isActive && prompts.length) follow();
});

setActionSource((/** @type {HTMLButtonElement} */ submitter) =>
  picker.buildMessage(submitter.value === "end_turn"),
);
if (strip.hasAttribute("data-active")) refreshStrip();

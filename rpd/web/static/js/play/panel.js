// Opens and closes the campaign panel: a column beside the story, or a sheet over it where there is no room.
import { table } from "./session.js";

const YEAR_IN_SECONDS = 365 * 24 * 3600;

const toggle = document.getElementById("toggle-panel");
const close = document.getElementById("close-panel");
const wide = matchMedia("(min-width: 64rem)");
const { classList } = document.body;

const isSheetOpen = () => classList.contains("sheet-open");

function setSheet(open) {
  const wasOpen = isSheetOpen();
  classList.toggle("sheet-open", open);
  table.inert = open;
  if (open !== wasOpen) (open ? close : toggle).focus({ preventScroll: true });
  toggle.ariaExpanded = String(wide.matches ? !classList.contains("panel-closed") : open);
}

function onToggle() {
  if (wide.matches) {
    // A cookie, so that the daemon can lay the page out rightly from its first paint.
    const state = classList.toggle("panel-closed") ? "closed" : "open";
    document.cookie = `rpd_panel=${state}; path=/play; max-age=${YEAR_IN_SECONDS}; samesite=lax`;
  }
  setSheet(!wide.matches);
}

// Opens the panel at the party. If that links to exactly one sheet, follows the link.
export function openCharacterSheet() {
  if (toggle.ariaExpanded !== "true") onToggle();
  const section = document.querySelector("#panel [data-section=party]");
  if (!section) return;
  document.querySelector(`[name=panel-group][value=${section.parentElement.dataset.group}]`).click();
  section.open = true;
  section.querySelector("summary").focus();
  const links = section.querySelectorAll(".sheet > .heading a");
  if (links.length === 1) links[0].click();
}

if (toggle) {
  const closeSheet = () => setSheet(false);
  toggle.addEventListener("click", onToggle);
  close.addEventListener("click", closeSheet);
  wide.addEventListener("change", closeSheet);
  // Before the composer hears of it, because an inert composer cannot take the focus.
  addEventListener("rpd:draft", closeSheet, { capture: true });
  addEventListener("keydown", ({ key }) => key === "Escape" && !document.querySelector("dialog[open]") && closeSheet());
  closeSheet();
}

// The character builder. The daemon renders the form from a draft, which this module keeps in localStorage.
import { api, parseFragment, request } from "/static/js/api.js";
import { onSubmit, perform, showStatus } from "/static/js/feedback.js";
import { morph } from "/static/js/panel/morph.js";

/** @typedef {{ values: Record<string, string[]>, step: string, character?: string, is_own?: boolean }} Draft */

const form = /** @type {HTMLFormElement} */ (document.getElementById("builder"));
const region = document.getElementById("builder-form");
const shortcuts = /** @type {HTMLDetailsElement | null} */ (document.getElementById("shortcuts"));
const [nameInput, ownInput, fileInput] = ["character", "is-own", "sheet-file"].map(
  (id) => /** @type {HTMLInputElement | null} */ (document.getElementById(id)),
);
const { session, seat, levelUp, level } = form.dataset;
const path = `/play/${session}/builder`;
const storageKey = `rpd-builder-${session}-${seat}-${levelUp}-${level}`;

const storedDraft = localStorage.getItem(storageKey);
/** @type {Draft} */
const draft = JSON.parse(storedDraft ?? "null") ?? { values: {}, step: "" };
let controller = new AbortController();

function saveDraft() {
  if (region?.querySelector("[name]")) {
    const data = new FormData(form);
    draft.values = Object.fromEntries(data.keys().map((name) => [name, data.getAll(name).map(String)]));
  }
  Object.assign(draft, { character: nameInput?.value, is_own: ownInput?.checked });
  localStorage.setItem(storageKey, JSON.stringify(draft));
}

/**
 * Renders the draft. A later call aborts this one, whose response would revert the later change.
 * @param {object} [options] Additional fields of the request.
 */
async function renderDraft(options = {}) {
  if (!region) return;
  controller.abort();
  controller = new AbortController();
  const { signal } = controller;
  region.ariaBusy = "true";
  try {
    const body = { ...draft, level_up: levelUp, ...options };
    const html = await (await request("POST", `${path}/preview`, body, { signal })).text();
    morph(region, parseFragment(html));
    // `morph` sets attributes, which no longer affect a control that the user has changed.
    for (const input of region.querySelectorAll("input")) input.checked = input.defaultChecked;
    for (const option of region.querySelectorAll("option")) option.selected = option.defaultSelected;
    showStatus(region.querySelector(".status"), "done", "");
  } catch (error) {
    if (signal.aborted) return;
    showStatus(region.querySelector(".status, p"), "failed", /** @type {Error} */ (error).message);
  }
  region.ariaBusy = null;
}

/**
 * @param {string} step
 * @param {object} [options]
 */
async function showStep(step, options) {
  draft.step = step;
  await updateDraft(options);
  if (shortcuts) shortcuts.open = false;
  region?.scrollIntoView();
  /** @type {HTMLElement | null | undefined} */
  const heading = region?.querySelector(".builder-step:not([hidden]) h2");
  heading?.focus({ preventScroll: true });
}

/** @param {object} [options] */
async function updateDraft(options) {
  saveDraft();
  await renderDraft(options);
  saveDraft();
}

function returnToStory() {
  localStorage.removeItem(storageKey);
  location.assign(`/play/${session}`);
}

/** @type {Record<string, (button: HTMLButtonElement) => unknown>} */
const actions = {
  showStep: ({ value }) => showStep(value),
  fillPending: () => showStep("review", { fills_pending: true }),
  loadReadyMade: ({ value }) => showStep("review", { fills_pending: true, ready_made: value }),
  selectFile: () => fileInput?.click(),
  rollScores: (button) => perform(button, () => api("POST", `${path}/roll`).then(() => showStep("scores"))),
  takeCharacter: (button) =>
    perform(button, () => api("POST", `${path}/take`, { character: button.value }).then(returnToStory)),
  grantLevel: (button) =>
    perform(button, async () => {
      const body = { character: levelUp, experience: Number(button.value) };
      await api("POST", `/api/sessions/${session}/ops/update_sheet`, body);
      location.reload();
    }),
};

form.addEventListener("click", ({ target }) => {
  const button = /** @type {Element} */ (target).closest("button");
  if (button?.dataset.action) actions[button.dataset.action](button);
});

region?.addEventListener("change", ({ target }) => {
  updateDraft({ changed_name: /** @type {HTMLInputElement} */ (target).name });
});

for (const input of [nameInput, ownInput]) input?.addEventListener("input", saveDraft);

// Enter in the name field would submit the form from any step.
nameInput?.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && draft.step !== "review") event.preventDefault();
});

fileInput?.addEventListener("change", () => {
  const file = fileInput.files?.[0];
  const query = new URLSearchParams({ character: nameInput?.value ?? "", is_own: `${!!ownInput?.checked}` });
  fileInput.value = "";
  if (!file) return;
  perform(document.getElementById("import"), () =>
    api("POST", `${path}/import?${query}`, file).then(returnToStory),
  );
});

onSubmit(form, async () => {
  saveDraft();
  await api("POST", path, { ...draft, level_up: levelUp, current_level: Number(level) });
  returnToStory();
});

if (nameInput && !nameInput.readOnly) nameInput.value = draft.character ?? nameInput.value;
if (ownInput) ownInput.checked = draft.is_own ?? ownInput.checked;
if (shortcuts && draft.step) shortcuts.open = false;
renderDraft();

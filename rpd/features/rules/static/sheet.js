// The sheet's page: opens a field's dialog, submits its commands, and follows the session's updates.
import { fetchFragment, parseFragment } from "/static/js/api.js";
import { onSubmit } from "/static/js/feedback.js";
import { t } from "/static/js/messages.js";
import { morph } from "/static/js/panel/morph.js";
import { call, pagePath } from "/static/js/play/session.js";
import { listen } from "/static/js/play/stream.js";

/** @typedef {{ type: string, tool?: string, changed?: string[], prompts?: unknown[] }} Update */

/** @param {string} id */
const getElement = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const sheet = getElement("play");
const dialog = /** @type {HTMLDialogElement} */ (getElement("sheet-dialog"));
const sheetPath = `${pagePath}/sheet?${new URLSearchParams({ character: sheet.dataset.character ?? "" })}`;

async function refreshSheet() {
  morph(sheet, (await fetchFragment(sheetPath, {})).getElementById("play"));
}

/** @param {...(Node | string)} nodes */
function showResult(...nodes) {
  getElement("sheet-result").hidden = false;
  getElement("sheet-result-body").replaceChildren(...nodes);
}

/** @param {HTMLElement} source The hidden element that holds the content of a field's dialog. */
function openDialog(source) {
  const content = Object.assign(document.createElement("div"), { className: "stack" });
  content.append(...source.cloneNode(true).childNodes);
  for (const form of content.querySelectorAll("form"))
    onSubmit(form, () => submitCommand(form, source.dataset.label ?? ""), {});
  getElement("sheet-dialog-title").textContent = source.dataset.title ?? "";
  getElement("sheet-dialog-body").replaceChildren(content);
  dialog.showModal();
  if (source.dataset.rule) appendRuleText(content, source.dataset.rule);
}

/**
 * Appends the entry that is named `name` or a part of it, as "Fighting Style" is of "Fighting Style: Defense".
 * @param {HTMLElement} content
 * @param {string} name
 */
async function appendRuleText(content, name) {
  /** @type {(className: string, textContent: string) => void} */
  const appendText = (className, textContent) =>
    content.append(Object.assign(document.createElement("p"), { className, textContent }));
  try {
    for (const query of new Set([name, name.split(": ")[0]])) {
      /** @type {{ results: { name: string, text: string, attribution: string }[] }} */
      const { results } = await call("POST", "/ops/lookup_rule", { query });
      const entry = results.find((result) => result.name.toLowerCase() === query.toLowerCase());
      if (!entry) continue;
      appendText("sheet-rule", entry.text);
      return appendText("hint sheet-attribution", entry.attribution);
    }
  } catch (error) {
    appendText("notice error", /** @type {Error} */ (error).message);
  }
}

/** @param {Element} control */
function readControlValue(control) {
  if (control instanceof HTMLSelectElement) return JSON.parse(control.value);
  if (control instanceof HTMLInputElement)
    return control.type === "number" ? control.valueAsNumber : control.value;
  return [...control.querySelectorAll("input")]
    .filter((box) => box.checked)
    .map((box) => JSON.parse(box.value));
}

/**
 * Returns the text of an action's message in the page's language, such as "Cast: Fire Bolt → Ogre".
 * @param {HTMLFormElement} form
 * @param {string} label The label of the form's field.
 * @param {{ item?: string, target?: string, targets?: string[] }} action
 */
function describeAction(form, label, { item, target, targets = target ? [target] : [] }) {
  const subject = form.querySelector("input[type=text]") ? item : label;
  const verb = form.querySelector("button")?.textContent;
  const text = verb === subject ? label : t("sheet.message", { verb, subject });
  return targets.length ? `${text} → ${targets.join(t("panel.comma"))}` : text;
}

/**
 * @param {HTMLFormElement} form
 * @param {string} label
 */
async function submitCommand(form, label) {
  const body = JSON.parse(form.dataset.body ?? "");
  for (const control of form.querySelectorAll("[data-path]")) {
    /** @type {string[]} */
    const path = JSON.parse(control.getAttribute("data-path") ?? "");
    let parent = body;
    for (const key of path.slice(0, -1)) parent = parent[key] ??= {};
    // An empty number is NaN, which JSON encodes as null.
    parent[path[path.length - 1]] = readControlValue(control);
  }
  if (form.dataset.endpoint === "/messages") body.text = describeAction(form, label, body.actions[0]);
  const resultBody = getElement("sheet-result-body");
  const previousResult = resultBody.firstChild;
  await call("POST", form.dataset.endpoint, body);
  // The result can arrive on the stream before this response.
  if (form.dataset.endpoint === "/messages" && resultBody.firstChild === previousResult)
    showResult(t("sheet.sent"));
  dialog.close();
}

/**
 * @param {Update} update
 * @param {{ html?: string }} view
 */
async function handleUpdate(update, view) {
  if (update.type === "waiting") getElement("prompt-notice").hidden = !update.prompts?.length;
  if (update.tool === "resolve_actions" && view.html) showResult(parseFragment(view.html));
  if (update.changed?.length || ["turn_ended", "branched"].includes(update.type)) await refreshSheet();
}

sheet.addEventListener("click", ({ target }) => {
  const source = target instanceof Element && target.closest("button.sheet-field")?.nextElementSibling;
  if (source instanceof HTMLElement) openDialog(source);
});
getElement("print").addEventListener("click", () => print());
getElement("dismiss-result").addEventListener("click", () => {
  getElement("sheet-result").hidden = true;
});
listen(handleUpdate);

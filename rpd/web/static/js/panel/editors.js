// Opening, saving and closing a section's editors, and its buttons. The markup is in panel/controls.html.
import { ApiError, api } from "../api.js";
import { perform } from "../feedback.js";
import { hasMessage, t } from "../messages.js";
import { confirmed, showConflict } from "./questions.js";
import { argumentsOf, differences, isChanged } from "./fields.js";

// No record exists at this head, so a save over one that does is stale.
const BEFORE_EVERYTHING = 0;

export function watchEditors(section, base) {
  const send = (control, body, head) => {
    const [method, path] = control.dataset.request.split(" ");
    const headers = head === undefined ? {} : { "If-Match": `"${head}"` };
    return api(method, base + path, body, { headers }).catch(reword);
  };
  section.body.addEventListener("click", async ({ target }) => {
    const button = target.closest("button");
    if (!button || button.closest(".panel-editor")) return;
    if (button.dataset.part) {
      perform(button, () => new Editor(section, button, send).open());
    } else if (button.dataset.request && (await confirmed(button))) {
      perform(button, () => act(section, button, send), { done: button.dataset.done });
    }
  });
}

/** The reply goes to the section's own script, as the event "panel:done". */
async function act(section, button, send) {
  const detail = await send(button, JSON.parse(button.dataset.arguments));
  button.dispatchEvent(new CustomEvent("panel:done", { bubbles: true, detail }));
  await section.refresh();
}

/** The tools word their errors for the model. */
function reword(error) {
  if (hasMessage(`panel.errors.${error.code}`)) error.message = t(`panel.errors.${error.code}`);
  throw error;
}

class Editor {
  constructor(section, opener, send) {
    const { part, item } = opener.dataset;
    Object.assign(this, { section, opener, send, query: { part, item } });
  }

  async open() {
    const form = (this.form = await this.#fetch());
    this.head = "new" in form.dataset ? BEFORE_EVERYTHING : form.dataset.head;
    this.compared = form;
    this.#listen(form);
    (this.opener.closest(".slot") ?? this.section.body).append(form);
    form.querySelector(":is(input, textarea, select):not([type=hidden]), button").focus();
    form.scrollIntoView({ block: "nearest" });
  }

  async #fetch() {
    return (await this.section.fetch(this.query).catch(reword)).querySelector("form");
  }

  #listen(form) {
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (isChanged(form)) this.#commit(form.querySelector(".primary"), () => this.#save());
      else this.#close();
    });
    form.addEventListener("click", async ({ target }) => {
      const button = target.closest("button");
      if (button?.matches("[data-cancel]")) this.#close();
      else if (button?.dataset.request && (await confirmed(button))) this.#commit(button, () => this.#press(button));
    });
    form.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (key === "Enter" && (ctrlKey || metaKey)) form.requestSubmit();
    });
    // The browser cannot point at a field inside a closed fold.
    form.addEventListener("invalid", ({ target }) => target.closest(".more")?.toggleAttribute("open", true), true);
  }

  async #save() {
    await this.send(this.form, argumentsOf(this.form), this.head);
  }

  /** The editor closes afterwards, so what was typed is saved first, unless the person agreed to a removal. */
  async #press(button) {
    const savesFirst = !button.dataset.question && isChanged(this.form);
    if (savesFirst) await this.#save();
    await this.send(button, JSON.parse(button.dataset.arguments), savesFirst ? undefined : this.head);
  }

  #commit(button, work, removes = Boolean(button.dataset.question)) {
    perform(button, async () => {
      try {
        await work();
      } catch (error) {
        if (error.code !== "stale") throw error;
        return this.#disagree(work, removes);
      }
      this.#close();
    });
  }

  /** Insisting saves over the version that is shown here, and over no later one. */
  async #disagree(work, removes) {
    const fresh = await this.#fetch().catch((error) => {
      if (error.status !== 404) throw error;
      throw new ApiError("gone", t("panel.conflict.gone"));
    });
    const message = this.head === BEFORE_EVERYTHING ? t("panel.conflict.exists") : t("panel.conflict.changed");
    const wayOn = removes ? t("panel.conflict.remove") : t("panel.conflict.insist");
    showConflict(this.form, { message, differences: differences(this.form, fresh), wayOn }, (button) => {
      Object.assign(this, { head: fresh.dataset.head, compared: fresh });
      if (removes || this.form.reportValidity()) this.#commit(button, work, removes);
    });
  }

  #close() {
    const hadFocus = this.form.contains(document.activeElement);
    this.form.remove();
    if (hadFocus) this.section.focus(this.opener);
    this.section.refresh();
  }
}

addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll("#campaign .panel-editor")].some(isChanged)) event.preventDefault();
});

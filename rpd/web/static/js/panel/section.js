// One section of the panel: drawn when it is opened, and again when what it shows has changed.
import { ApiError, fetchFragment } from "../api.js";
import { perform } from "../feedback.js";
import { language } from "../messages.js";
import { morph } from "./morph.js";

const TYPING_PAUSE_MILLISECONDS = 200;
const MOMENT = new Intl.DateTimeFormat(language, { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });

export class Section {
  #address;
  #query = {};
  #drawing = null;
  #outdated = false;
  #typing;

  constructor(element, address) {
    this.element = element;
    this.body = element.querySelector(".leaf-body");
    this.#address = address;
    this.#remember();
    this.#listen();
    this.refresh();
  }

  hear(update) {
    const news = [update.type, ...(update.changed ?? [])];
    // A reveal can affect any section.
    const watched = ["branched", "reveals", ...this.element.dataset.watches.split(" ")];
    if (news.some((name) => watched.includes(name))) this.refresh();
  }

  /** Resolves when the section shows the present. Changes that arrive meanwhile share one more request. */
  refresh() {
    this.#outdated = true;
    return (this.#drawing ??= this.#catchUp().finally(() => (this.#drawing = null)));
  }

  async fetch(query) {
    const fragment = await fetchFragment(`${this.#address}?${new URLSearchParams(query)}`);
    for (const time of fragment.querySelectorAll("time[data-seconds]")) {
      time.textContent = MOMENT.format(time.dataset.seconds * 1000);
    }
    return fragment;
  }

  /** Gives the focus to `control` or, if that has gone, to the section's heading. */
  focus(control) {
    control.focus({ preventScroll: true });
    if (document.activeElement !== control) this.element.querySelector("summary").focus({ preventScroll: true });
  }

  async #catchUp() {
    while (this.#outdated && this.element.open) {
      this.#outdated = false;
      try {
        this.#draw(await this.fetch(this.#query));
      } catch (error) {
        this.body.querySelector("[data-retry]")?.parentElement.remove();
        this.body.prepend(failure(error, () => this.refresh()));
      }
    }
  }

  #draw(fresh) {
    const focused = document.activeElement;
    const hadFocus = this.body.contains(focused);
    morph(this.body, fresh);
    if (hadFocus) this.focus(focused);
  }

  #remember() {
    const key = `rpd:panel:${this.element.dataset.section}`;
    let open = (this.element.open = JSON.parse(localStorage.getItem(key)) ?? this.element.open);
    this.element.addEventListener("toggle", () => {
      if (open === this.element.open) return;
      localStorage.setItem(key, (open = this.element.open));
      this.refresh();
    });
  }

  #listen() {
    this.body.addEventListener("input", ({ target }) => {
      if (!target.dataset.query) return;
      const value = target.type === "checkbox" && !target.checked ? "" : target.value;
      Object.assign(this.#query, { [target.dataset.query]: value, page: 1 });
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.refresh(), TYPING_PAUSE_MILLISECONDS);
    });
    this.body.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-page]");
      if (!button) return;
      this.#query.page = button.dataset.page;
      this.refresh();
    });
    this.body.addEventListener("submit", (event) => {
      const form = event.target;
      if (!form.dataset.shows) return;
      event.preventDefault();
      const query = { part: form.dataset.shows, ...Object.fromEntries(new FormData(form)) };
      const result = form.querySelector("[data-result]");
      perform(event.submitter, async () => result.replaceChildren(await this.fetch(query)));
    });
  }
}

export function failure(error, retry) {
  if (!(error instanceof ApiError)) reportError(error);
  const notice = document.getElementById("campaign-failure").content.cloneNode(true);
  notice.querySelector("span").textContent = error.message;
  notice.querySelector("button").addEventListener("click", retry);
  return notice;
}

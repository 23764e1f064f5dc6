// The client state of the action picker: the plan, and the option whose targets are being chosen.
import { t } from "/static/js/messages.js";
import { createButton, renderTargetForm } from "./combat-targets.js";

/**
 * @import { Action, Choice, Option, Target } from "./combat-targets.js"
 * @typedef {{ text: string, action: Action }} PlanStep
 */

export class ActionPicker {
  /** @type {PlanStep[]} */
  #plan = [];
  #actor = "";
  #strip;
  #onPlanChange;

  /**
   * @param {HTMLElement} strip
   * @param {() => void} onPlanChange Requests the actions that are legal after the plan.
   */
  constructor(strip, onPlanChange) {
    this.#strip = strip;
    this.#onPlanChange = onPlanChange;
    strip.addEventListener("click", ({ target }) => {
      const json = /** @type {Element} */ (target).closest("[data-option]")?.getAttribute("data-option");
      if (json) this.#pickOption(JSON.parse(json));
    });
    strip.addEventListener("keydown", ({ key }) => key === "Escape" && this.#closeTargets());
  }

  listActions() {
    return this.#plan.map((step) => step.action);
  }

  /** Drops the steps that the daemon's latest fragment reports as illegal. */
  synchronize() {
    const { actor = "", plannedCount = 0 } = this.#findElement(".combat-picker")?.dataset ?? {};
    if (actor !== this.#actor) {
      this.#findElement(".combat-targets")?.replaceChildren();
      // A repeated Enter must not end the next character's turn.
      if (this.#strip.contains(document.activeElement)) this.#strip.focus({ preventScroll: true });
    }
    this.#actor = actor;
    this.#plan = this.#plan.slice(0, Number(plannedCount));
    this.#renderPlan();
  }

  /** @param {boolean} endsTurn */
  buildMessage(endsTurn) {
    const endTurn = { text: t("combat.end_turn"), action: { type: "end_turn", actor: this.#actor } };
    const steps = endsTurn ? [...this.#plan, endTurn] : this.#plan;
    return {
      actions: steps.map((step) => step.action),
      text: steps.map((step) => step.text).join(" · "),
      onSent: () => steps.length && this.#setPlan(this.#plan.filter((step) => !steps.includes(step))),
    };
  }

  /** @param {Option} option */
  #pickOption(option) {
    if (option.targets.length < 2 && !option.parameters.length)
      return this.#addStep(option, option.targets, []);
    const container = this.#findElement(".combat-targets");
    if (container)
      renderTargetForm(container, option, this.#addStep.bind(this, option), () => this.#closeTargets());
  }

  #closeTargets() {
    this.#findElement(".combat-targets")?.replaceChildren();
    this.#findElement("[data-option]")?.focus({ preventScroll: true });
  }

  /**
   * @param {Option} option
   * @param {Target[]} selected
   * @param {Choice[]} choices One for each of the option's parameters.
   */
  #addStep({ label, action, field, targets, parameters }, selected, choices) {
    const names = selected.map((target) => target.name);
    const isImplicit =
      targets.length < 2 && (field === "zone" || [undefined, action.actor].includes(names[0]));
    const details = choices.filter(({ value }) => value !== null).map((choice) => choice.label);
    const name = details.length
      ? t("rules.label.variant", { name: label, variant: details.join(t("panel.comma")) })
      : label;
    const text = isImplicit
      ? name
      : `${name} → ${selected.map((target) => target.label).join(t("panel.comma"))}`;
    this.#findElement(".combat-targets")?.replaceChildren();
    const fields = Object.fromEntries(
      parameters.map((parameter, index) => [parameter.field, choices[index].value]),
    );
    const targetFields = names.length ? { [field]: field === "zone" ? names[0] : names } : {};
    this.#setPlan([...this.#plan, { text, action: { ...action, ...fields, ...targetFields } }]);
    // The focus skips "End turn", so that a repeated Enter cannot send the plan.
    this.#strip.focus({ preventScroll: true });
  }

  /** @param {PlanStep[]} plan */
  #setPlan(plan) {
    this.#plan = plan;
    this.#renderPlan();
    this.#onPlanChange();
  }

  #renderPlan() {
    const container = this.#findElement(".combat-plan");
    const endTurnButton = this.#findElement(".combat-end-turn");
    if (!container || !endTurnButton) return;
    endTurnButton.textContent = t(this.#plan.length ? "combat.send_and_end_turn" : "combat.end_turn");
    endTurnButton.classList.toggle("primary", this.#plan.length > 0);
    if (container.textContent === this.#plan.map((step) => step.text).join("")) return;
    const buttons = this.#plan.map(({ text }, index) => {
      const button = createButton(text, () => {
        this.#strip.focus({ preventScroll: true });
        this.#setPlan(this.#plan.toSpliced(index, 1));
      });
      button.ariaLabel = t("combat.remove", { name: text });
      return button;
    });
    container.replaceChildren(...buttons);
  }

  /**
   * @param {string} selector
   * @returns {HTMLElement | null}
   */
  #findElement(selector) {
    return this.#strip.querySelector(selector);
  }
}

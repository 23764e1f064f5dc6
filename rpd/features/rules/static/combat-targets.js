// The picker's second step: an option's parameters, such as the spell slot, and its targets.
import { t } from "/static/js/messages.js";

/**
 * @typedef {{ type: string, actor?: string }} Action
 * @typedef {{ name: string, label: string, note: string }} Target
 * @typedef {{ value: number | string | null, label: string, maxTargets: number }} Choice
 * @typedef {{ field: string, label: string, choices: Choice[] }} Parameter
 * @typedef {{ label: string, action: Action, field: string, targets: Target[], maxTargets: number,
 *   parameters: Parameter[] }} Option
 */

/**
 * A target is one tap. With a target limit over 1, targets are toggled and then confirmed.
 * @param {HTMLElement} container
 * @param {Option} option
 * @param {(targets: Target[], choices: Choice[]) => void} onConfirm
 * @param {() => void} onCancel
 */
export function renderTargetForm(container, option, onConfirm, onCancel) {
  const hasTargetChoice = option.targets.length > 1;
  const choices = option.parameters.map((parameter) => parameter.choices[0]);
  const getTargetLimit = () => choices.find((choice) => choice.maxTargets)?.maxTargets ?? option.maxTargets;
  let selected = hasTargetChoice ? [] : option.targets;

  const title = Object.assign(document.createElement("p"), { className: "eyebrow" });
  const confirmButton = createButton(t("combat.confirm"), () => onConfirm(selected, choices), "primary");
  const targetButtons = (hasTargetChoice ? option.targets : []).map((target) => {
    const button = createButton(target.label, () => {
      if (confirmButton.hidden) return onConfirm([target], choices);
      selected = selected.includes(target)
        ? selected.filter((other) => other !== target)
        : [...selected, target];
      updateControls();
    });
    button.append(" ", Object.assign(document.createElement("small"), { textContent: target.note }));
    return button;
  });
  const fields = option.parameters.map((parameter, index) =>
    createSelectField(parameter, (choice) => {
      choices[index] = choice;
      updateControls();
    }),
  );

  function updateControls() {
    const count = getTargetLimit();
    if (hasTargetChoice) selected = selected.slice(0, count);
    title.textContent = hasTargetChoice
      ? t("combat.choose_target", { name: option.label, count })
      : option.label;
    confirmButton.hidden = hasTargetChoice && count < 2;
    confirmButton.disabled = hasTargetChoice && !selected.length;
    for (const [index, button] of targetButtons.entries())
      button.ariaPressed = confirmButton.hidden ? null : String(selected.includes(option.targets[index]));
  }

  updateControls();
  const cancelButton = createButton(t("common.cancel"), onCancel, "quiet");
  container.replaceChildren(title, ...fields, ...targetButtons, confirmButton, cancelButton);
  (targetButtons[0] ?? confirmButton).focus({ preventScroll: true });
}

/**
 * @param {Parameter} parameter
 * @param {(choice: Choice) => void} onChange
 */
function createSelectField({ label, choices }, onChange) {
  const select = document.createElement("select");
  select.append(...choices.map((choice) => new window.Option(choice.label)));
  select.addEventListener("change", () => onChange(choices[select.selectedIndex]));
  const field = Object.assign(document.createElement("label"), { className: "combat-parameter" });
  field.append(label, select);
  return field;
}

/**
 * @param {string} text
 * @param {() => void} onClick
 */
export function createButton(text, onClick, variant = "") {
  const button = document.createElement("button");
  Object.assign(button, { type: "button", className: `button ${variant}`, textContent: text });
  button.addEventListener("click", onClick);
  return button;
}

// The command /kb, which answers in a dialog.
import { ApiError, fetchFragment } from "/static/js/api.js";
import { t } from "/static/js/messages.js";
import { pagePath } from "/static/js/play/session.js";

const ACTIONS = ["status", "check", "refresh", "forget"];

/** Performs the action, and resolves to a dialog that holds its report. */
export async function vaultDialog(action) {
  return (await fetchFragment(`${pagePath}/vault/${action}`, { method: "POST" })).querySelector("dialog");
}

export async function kb(words) {
  const action = words.toLowerCase() || "status";
  if (!ACTIONS.includes(action)) throw new ApiError("unknown_action", t("vault.usage"));
  const dialog = document.body.appendChild(await vaultDialog(action));
  dialog.addEventListener("close", () => dialog.remove());
  dialog.showModal();
}

// Shows the vault's check under its button.
import { perform } from "/static/js/feedback.js";
import { t } from "/static/js/messages.js";
import { vaultDialog } from "./command.js";

export default function (section) {
  section.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-check]");
    if (!button) return;
    const check = async () => {
      const report = (await vaultDialog("check")).querySelector(".vault-report");
      section.querySelector("[data-result]")?.replaceChildren(...report.childNodes);
    };
    perform(button, check, { pending: t("panel.vault.checking") });
  });
}

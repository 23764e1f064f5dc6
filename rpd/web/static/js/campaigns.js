import { api } from "./api.js";
import { offerUndo, onSubmit, perform, toast } from "./feedback.js";
import "./importing.js";
import { language, t } from "./messages.js";
import { filterAsTyped, refresh } from "./regions.js";
import { startWith } from "./starting.js";

const UNIT_SECONDS = { year: 31_536_000, month: 2_592_000, day: 86_400, hour: 3600, minute: 60 };
const relative = new Intl.RelativeTimeFormat(language, { numeric: "auto" });
const [begin, filters, shelf, renaming] = ["begin", "filters", "shelf", "rename"].map((id) => document.getElementById(id));
const deleteDialog = document.getElementById("confirm-delete");

function showTimes() {
  for (const time of shelf.querySelectorAll("time")) {
    const ago = Date.now() / 1000 - time.dataset.seconds;
    const [unit, seconds] = Object.entries(UNIT_SECONDS).find(([, length]) => ago >= length) ?? [];
    time.textContent = unit ? relative.format(-Math.floor(ago / seconds), unit) : t("campaigns.just_now");
  }
}

async function change(method, path, body) {
  await api(method, `/api/sessions/${path}`, body);
  await refresh(shelf);
}

async function setArchived(id, archived, text) {
  await change("PATCH", id, { archived });
  offerUndo(text, () => change("PATCH", id, { archived: !archived }));
}

const actions = {
  archive: ({ id, title }) => setArchived(id, true, t("campaigns.was_archived", { title })),
  unarchive: ({ id, title }) => setArchived(id, false, t("campaigns.was_unarchived", { title })),
  delete({ id, title }) {
    const { elements } = deleteDialog.querySelector("form");
    elements.campaign.value = id;
    elements.title.value = title;
    deleteDialog.querySelector("h2").textContent = t("campaigns.delete_heading", { title });
    deleteDialog.querySelector(".status").textContent = "";
    deleteDialog.showModal();
  },
  async undelete({ id, title, archived }) {
    await change("POST", `${id}/undelete`);
    toast(t(archived === "true" ? "campaigns.was_undeleted_to_archive" : "campaigns.was_undeleted", { title }));
    filters.querySelector(":checked").focus();
  },
  rename({ id, title }) {
    const { elements } = renaming.querySelector("form");
    elements.campaign.value = id;
    elements.title.value = title;
    renaming.showModal();
    elements.title.select();
  },
};

shelf.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-action]");
  if (!button) return;
  const campaign = button.closest("li");
  perform(campaign.querySelector("summary") ?? button, () => actions[button.dataset.action](campaign.dataset));
});

onSubmit(renaming.querySelector("form"), async ({ campaign, title }) => {
  await change("PATCH", campaign, { title: title.trim() });
  renaming.close();
  shelf.querySelector(`[data-id="${campaign}"] summary`)?.focus();
});

onSubmit(deleteDialog.querySelector("form"), async ({ campaign, title }) => {
  await change("DELETE", campaign);
  deleteDialog.close();
  offerUndo(t("campaigns.was_deleted", { title }), () => change("POST", `${campaign}/undelete`));
});

onSubmit(begin, ({ text, ruleset }) => startWith(text, ruleset));

begin.elements.text.addEventListener("keydown", (event) => {
  // Safari ends a composition before its Enter arrives, and marks that key with this code alone.
  const composing = event.isComposing || event.keyCode === 229;
  if (event.key !== "Enter" || event.shiftKey || composing) return;
  event.preventDefault();
  begin.requestSubmit();
});

if (filters) filterAsTyped(filters, shelf);
new MutationObserver(showTimes).observe(shelf, { childList: true });
showTimes();

// Choosing a name and a character.
import { api } from "./api.js";
import { onSubmit } from "./feedback.js";

const form = document.getElementById("join");
const { session } = form.dataset;

form.addEventListener("change", ({ target }) => {
  if (target.name === "pick") document.getElementById("new-character").disabled = target.value !== "new";
});

onSubmit(form, async ({ pick = "", next_path: nextPath, ...fields }) => {
  const [, claimed] = /^claim:(.*)$/s.exec(pick) ?? [];
  await api("PATCH", `/api/sessions/${session}/seat`, { character: claimed, ...fields });
  location.replace((pick !== "later" && nextPath) || `/play/${session}`);
});

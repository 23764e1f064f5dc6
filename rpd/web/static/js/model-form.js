// The form in model-form.html. It fires "model-changed", with the model's name, after a save or a removal.
import { api, ApiError } from "./api.js";
import { onSubmit, perform } from "./feedback.js";
import { hasMessage, t } from "./messages.js";

export function setUpModelForm(form) {
  const { role } = form.dataset;
  const path = `/api/settings/models/${role}`;
  const pending = t("model.testing");
  if ("fixed" in form.dataset) {
    const done = (toolMode) => t(toolMode === "two_phase" ? "model.works_two_phase" : "model.works");
    onSubmit(form, () => test(path, {}), { pending, done });
    return;
  }

  const { untested, discard } = form.elements;
  let withKey = "hasKey" in form.dataset ? chosenProvider(form) : null;
  const fill = () => fillIn(form, chosenProvider(form) === withKey);
  const announce = (detail) => form.dispatchEvent(new CustomEvent("model-changed", { detail, bubbles: true }));

  async function save({ prefix, model, ...rest }, button) {
    const choice = { ...rest, model: prefix + model.trim().replace(prefix, "") };
    const toolMode = button === untested ? null : await test(path, choice, () => (untested.hidden = false));
    if (toolMode === "two_phase") choice.tool_mode = toolMode;
    const saved = (await api("PUT", path, choice)).models[role];
    Object.assign(chosenProvider(form).dataset, { model, address: saved.base_url });
    withKey = saved.has_key ? chosenProvider(form) : null;
    fill();
    if (discard) discard.hidden = false;
    announce(saved.model);
    if (role === "embedding") return t("model.saved_embedding");
    if (button === untested) return t("common.saved");
    if (toolMode === "two_phase") return t("model.saved_two_phase");
    return role === "image" ? t("pictures.saved") : t("model.saved");
  }

  async function remove() {
    await api("DELETE", path);
    discard.hidden = true;
    announce("");
  }

  onSubmit(form, save, { pending, done: (text) => text });
  discard?.addEventListener("click", () => perform(discard, remove, { done: t("model.removed") }));
  form.addEventListener("change", ({ target }) => {
    if (target.name !== "prefix") return;
    form.querySelector(".status").textContent = "";
    fill();
  });
  if (chosenProvider(form)) fill();
}

const chosenProvider = (form) => form.querySelector("[name=prefix]:checked");

/** The key is always cleared, so that one provider's is never sent to another. */
function fillIn(form, hasKey) {
  const provider = chosenProvider(form);
  const hosted = provider.value !== "";
  const { base_url: address, api_key: key, model, untested } = form.elements;
  form.querySelector("[data-fields]").hidden = false;
  address.closest("label").hidden = address.disabled = hosted;
  address.value = provider.dataset.address;
  model.value = provider.dataset.model;
  key.value = "";
  if (hasKey) key.placeholder = t("model.key_kept");
  else key.placeholder = hosted ? t("model.key_paste") : t("model.key_optional");
  untested.hidden = true;
}

async function test(path, choice, onFault) {
  const { code, message, tool_mode: toolMode } = await api("POST", `${path}/test`, choice);
  if (!code) return toolMode;
  onFault?.();
  throw hasMessage(`model.faults.${code}`)
    ? new ApiError("test_failed", t(`model.faults.${code}`))
    : new ApiError(code, message);
}

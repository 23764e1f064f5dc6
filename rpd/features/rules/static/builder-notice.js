// Removes the link to the builder when the DM or the host creates the missing sheet.
const notice = /** @type {HTMLElement} */ (document.getElementById("builder-notice"));

document.addEventListener("rpd:update", (event) => {
  const { tool, value } = /** @type {CustomEvent} */ (event).detail;
  if (tool !== "create_sheet" || !value?.name) return;
  if (["", value.name.toLowerCase()].includes(notice.dataset.character)) notice.remove();
});

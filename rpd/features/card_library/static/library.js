import { perform } from "../js/feedback.js";
import { showPreview } from "../js/importing.js";
import { filterAsTyped } from "../js/regions.js";

const shelf = document.getElementById("shelf");
const filters = document.getElementById("filters");

if (filters) filterAsTyped(filters, shelf);

shelf.addEventListener("click", ({ target }) => {
  const volume = target.closest("[data-card]");
  if (volume) perform(volume, () => showPreview({ card: volume.dataset.card }));
});

// The story's cards are rendered once, so their portraits need a new URL when a portrait changes.
document.addEventListener("rpd:update", (event) => {
  /** @type {{ id?: number, type: string, changed?: string[] }} */
  const update = /** @type {CustomEvent} */ (event).detail;
  if (update.type !== "branched" && !update.changed?.includes("portraits")) return;
  for (const image of document.querySelectorAll("#story .portrait")) {
    const url = new URL(image.getAttribute("src") ?? "", location.href);
    url.searchParams.set("version", `event-${update.id}`);
    image.setAttribute("src", url.href);
  }
});

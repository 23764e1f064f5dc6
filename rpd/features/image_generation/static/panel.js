// Selecting a predefined art style clears the free-text style, which would otherwise override it.
document.addEventListener("change", ({ target }) => {
  if (!(target instanceof HTMLSelectElement && target.name === "style" && target.value)) return;
  const freeTextField = target.form?.elements.namedItem("own_style");
  if (freeTextField instanceof HTMLTextAreaElement) freeTextField.value = "";
});

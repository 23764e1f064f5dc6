// An exit is said to the DM, who decides what happens. The map keeps the party's place in view.
import { perform } from "/static/js/feedback.js";
import { say } from "/static/js/play/composer.js";

export default function (section) {
  section.addEventListener("click", ({ target }) => {
    const button = target.closest("[data-say]");
    if (!button) return;
    perform(button, async () => {
      await say(button.dataset.say);
      if (document.body.classList.contains("sheet-open")) document.getElementById("close-panel").click();
    });
  });

  // A map has a size only once its sheet is open and its styles have come.
  const resized = new ResizeObserver(([{ target }]) => centre(target));
  let shown;
  function follow() {
    const here = section.querySelector(".map .here")?.getAttribute("transform");
    if (here === shown) return;
    shown = here;
    resized.disconnect();
    if (here) resized.observe(section.querySelector(".map"));
  }
  new MutationObserver(follow).observe(section, { subtree: true, childList: true, attributeFilter: ["transform"] });
  follow();
}

function centre(map) {
  const [view, here] = [map, map.querySelector(".here")].map((element) => element.getBoundingClientRect());
  map.scrollBy(here.x - view.x - (view.width - here.width) / 2, here.y - view.y - (view.height - here.height) / 2);
}

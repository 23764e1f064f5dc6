// Speaks each new public reply of the DM with the browser's speech synthesis.
const STORAGE_KEY = "rpd-read-aloud";
const HAN_PATTERN = /\p{Script=Han}/u;

const toggle = /** @type {HTMLElement} */ (document.getElementById("read-aloud"));
const isEnabled = () => toggle.ariaPressed === "true";

/**
 * Queues one utterance for each sentence, because some engines truncate a long one.
 * @param {string} text
 */
function speakText(text) {
  const language = HAN_PATTERN.test(text) ? "zh" : "en";
  // A voice that is not a `localService` sends the text to its vendor.
  const voices = speechSynthesis
    .getVoices()
    .filter((voice) => voice.localService && voice.lang.startsWith(language));
  const voice = voices.find((candidate) => candidate.default) ?? voices[0] ?? null;
  for (const { segment } of new Intl.Segmenter(language, { granularity: "sentence" }).segment(text)) {
    const utterance = Object.assign(new SpeechSynthesisUtterance(segment.trim()), { lang: language, voice });
    if (utterance.text) speechSynthesis.speak(utterance);
  }
}

if ("speechSynthesis" in window) {
  toggle.hidden = false;
  toggle.ariaPressed = String(localStorage.getItem(STORAGE_KEY) === "true");
  // The first call starts loading the voices.
  if (isEnabled()) speechSynthesis.getVoices();
  toggle.addEventListener("click", () => {
    toggle.ariaPressed = String(!isEnabled());
    localStorage.setItem(STORAGE_KEY, toggle.ariaPressed);
    if (isEnabled()) speechSynthesis.getVoices();
    else speechSynthesis.cancel();
  });
  document.addEventListener("rpd:update", (event) => {
    const { type, id } = /** @type {CustomEvent} */ (event).detail;
    if (!isEnabled()) return;
    if (type === "branched") speechSynthesis.cancel();
    const prose = type === "message" && document.querySelector(`#item-${id} .by-dm:not(.private) .prose`);
    if (prose) speakText(prose.textContent);
  });
  addEventListener("pagehide", () => isEnabled() && speechSynthesis.cancel());
}

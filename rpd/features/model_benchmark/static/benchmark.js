// The benchmark section of Settings: the estimate, the confirmation, the progress and the report.
import { api } from "/static/js/api.js";
import { perform, showStatus } from "/static/js/feedback.js";
import { errorText, language, t } from "/static/js/messages.js";

/**
 * @typedef {{ passed: number, total: number }} Score
 * @typedef {{ model: string, scene_count: number, request_count: number, input_tokens: number,
 *   output_tokens: number, cost: number | null }} Estimate
 * @typedef {{ model: string, status: "running" | "completed" | "cancelled" | "failed", scene_count: number,
 *   completed_scene_count: number, summary: Record<string, Score | number | null> | null,
 *   error: { code: string, message: string } | null }} Report
 */

const BENCHMARK_PATH = "/api/model-benchmark";
const POLL_INTERVAL_MILLISECONDS = 1000;
const STATUS_STATES = { running: "pending", completed: "done", cancelled: "pending", failed: "failed" };

/** @param {string} name */
const getElement = (name) => /** @type {HTMLElement} */ (document.getElementById(`benchmark-${name}`));
const lengthFieldset = /** @type {HTMLFieldSetElement} */ (getElement("length"));
const progressBar = /** @type {HTMLProgressElement} */ (getElement("progress"));
const openButton = getElement("open");
const startButton = getElement("start");
const cancelButton = getElement("cancel");
const estimateNotice = getElement("estimate");
const statusLine = getElement("status");

/** @type {Estimate | null} */
let pendingEstimate = null;
let pollTimer = 0;

/** @param {number} cost */
function formatCost(cost) {
  const precision = cost > 0 && cost < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return cost.toLocaleString(language, { style: "currency", currency: "USD", ...precision });
}

/**
 * @param {string} name
 * @param {Score | number | null} value
 */
function formatMeasure(name, value) {
  if (value === null) return t("benchmark.unknown");
  if (typeof value === "object")
    return value.total ? t("benchmark.score", value) : t("benchmark.not_measured");
  return name.includes("cost")
    ? formatCost(value)
    : value.toLocaleString(language, { maximumFractionDigits: 1 });
}

/**
 * Shows the controls of `phase`. If that hides the focused control, the focus moves to a visible one.
 * @param {"idle" | "confirming" | "running"} phase
 */
function showControls(phase) {
  const focusedElement = document.activeElement;
  openButton.hidden = phase !== "idle";
  cancelButton.hidden = phase === "idle";
  startButton.hidden = estimateNotice.hidden = phase !== "confirming";
  progressBar.hidden = phase !== "running";
  lengthFieldset.disabled = phase !== "idle";
  if (focusedElement?.matches("#benchmark [hidden]")) {
    ({ idle: openButton, confirming: estimateNotice, running: cancelButton })[phase].focus();
  }
}

/** @param {Report} report */
function showReport(report) {
  showControls(report.status === "running" ? "running" : "idle");
  progressBar.max = report.scene_count;
  progressBar.value = report.completed_scene_count;
  const text = t(`benchmark.status.${report.status}`, {
    ...report,
    error: report.error && errorText(report.error),
  });
  // Assigning the same text again would make a screen reader repeat it.
  if (statusLine.textContent !== text) showStatus(statusLine, STATUS_STATES[report.status], text);
  getElement("summary").hidden = !report.summary;
  for (const [name, value] of Object.entries(report.summary ?? {})) {
    getElement(name).textContent = formatMeasure(name, value);
  }
}

/** Shows the latest report, and polls while it is running. A failed poll is retried. */
async function refreshReport() {
  try {
    const { report } = await api("GET", BENCHMARK_PATH);
    if (pendingEstimate) return;
    if (report) showReport(report);
    else if (!progressBar.hidden) showInterruption();
  } catch (error) {
    showStatus(statusLine, "failed", /** @type {Error} */ (error).message);
  }
  clearTimeout(pollTimer);
  if (!progressBar.hidden) pollTimer = setTimeout(refreshReport, POLL_INTERVAL_MILLISECONDS);
}

function showInterruption() {
  showControls("idle");
  showStatus(statusLine, "failed", t("benchmark.status.interrupted"));
}

async function showEstimate() {
  const sceneCount = /** @type {HTMLInputElement} */ (lengthFieldset.querySelector(":checked")).value;
  /** @type {Estimate} */
  const estimate = await api(
    "GET",
    `${BENCHMARK_PATH}/estimate${sceneCount && `?scene_count=${sceneCount}`}`,
  );
  const costText =
    estimate.cost === null
      ? t("benchmark.cost_unknown")
      : t("benchmark.cost", { cost: formatCost(estimate.cost) });
  estimateNotice.textContent = t("benchmark.estimate", { ...estimate, cost: costText });
  getElement("summary").hidden = true;
  pendingEstimate = estimate;
  showControls("confirming");
}

function dismissEstimate() {
  pendingEstimate = null;
  showControls("idle");
}

async function startRun() {
  if (!pendingEstimate) return;
  const { model, scene_count } = pendingEstimate;
  try {
    await api("POST", BENCHMARK_PATH, { model, scene_count });
  } finally {
    dismissEstimate();
  }
}

async function cancelRun() {
  if (pendingEstimate) dismissEstimate();
  else await api("DELETE", BENCHMARK_PATH);
}

openButton.addEventListener("click", () => perform(openButton, showEstimate));
startButton.addEventListener("click", async () => (await perform(startButton, startRun)) && refreshReport());
cancelButton.addEventListener(
  "click",
  async () => (await perform(cancelButton, cancelRun)) && refreshReport(),
);
await refreshReport();

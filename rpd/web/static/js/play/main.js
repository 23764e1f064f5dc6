// The Play page: applies each update, then passes it on as the event "rpd:update".
import { parseFragment } from "../api.js";
import { t } from "../messages.js";
import "./actions.js";
import { acknowledge } from "./composer.js";
import { clearDraft, showPiece } from "./draft.js";
import "./invite.js";
import "./panel.js";
import "./portraits.js";
import "./read-aloud.js";
import { awaitReply } from "./scrolling.js";
import { call, setPlaying, table } from "./session.js";
import * as story from "./story.js";
import { connect, listen } from "./stream.js";
import { showTable, showTalk } from "./table.js";

const waiting = document.getElementById("waiting");

listen(async (update, view) => {
  if (view.behind) return skipAhead();
  if (update.type === "table") return showTable(update, view) && announce(update);
  if (update.type === "talk") showTalk(update, view);
  else if (update.type === "delta") showPiece(update, view);
  else if (update.type === "waiting") showWaiting(update, view);
  else await showItem(update, view);
  // A reader who is not told of the DM's every call cannot know what a turn has changed.
  const isBlind = update.type === "turn_ended" && "spoilersHidden" in table.dataset;
  announce(isBlind ? { ...update, changed: ["state"] } : update);
});

async function showItem(update, view) {
  const { type, id } = update;
  if (type === "branched" && !story.isShown(id)) await story.showLatest();
  if (type === "corrected") await story.redraw(update.target);
  if (type === "turn_started") awaitReply(update.turn);
  story.add(update, view.fetch ? await story.fetchItem(id) : view.html);
  if (type === "turn_ended" || (type === "message" && update.role === "dm")) clearDraft();
  if (type === "turn_started" || type === "turn_ended") setPlaying(type === "turn_started");
  if (type === "turn_ended" || update.changed?.includes("setting")) showTitle();
  acknowledge(update.client_id);
}

function showWaiting({ queued }, { html }) {
  if (waiting.contains(document.activeElement)) document.getElementById("story").focus({ preventScroll: true });
  waiting.replaceChildren(parseFragment(html));
  for (const message of queued) acknowledge(message.client_id);
}

/** Listeners hear of the updates that were passed over as one change of branch: they read everything again. */
async function skipAhead() {
  const { head, turn, playing } = await story.skipAhead();
  setPlaying(playing);
  connect(head);
  showTitle();
  announce({ type: "branched", reason: "skipped", id: head, turn });
}

function announce(detail) {
  document.dispatchEvent(new CustomEvent("rpd:update", { detail }));
}

async function showTitle() {
  const session = await call("GET", "").catch(() => null);
  if (!session) return;
  const name = session.title || t("common.untitled");
  document.querySelector(".play-bar h1").textContent = name;
  document.title = `${name} · rpd`;
}

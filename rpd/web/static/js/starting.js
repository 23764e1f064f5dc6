// Starting a campaign, from whichever screen.
import { api } from "./api.js";

/** Stays pending while the page is left, so that a second press cannot start a second campaign. */
export function goPlay(id) {
  location.assign(`/play/${id}`);
  return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
}

/** A message that is refused leaves no empty campaign behind. */
export async function startWith(text, ruleset) {
  const { id } = await api("POST", "/api/sessions", ruleset ? { ruleset } : {});
  const path = `/api/sessions/${id}`;
  try {
    await api("POST", `${path}/messages`, { text });
  } catch (error) {
    await api("DELETE", path);
    throw error;
  }
  await goPlay(id);
}

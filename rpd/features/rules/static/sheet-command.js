import { call, pagePath } from "/static/js/play/session.js";

/**
 * The command `/sheet`, which opens the sheet's page.
 * @param {string} character
 */
export async function sheet(character) {
  const path = `/sheet?${new URLSearchParams({ character })}`;
  await call("GET", path, undefined); // Rejects an unknown name, so that the composer shows the error.
  location.assign(pagePath + path);
}

// The same translations as the templates use. See rpd/web/i18n.py.
import messages from "/static/messages";

export const language = document.documentElement.lang;

export const hasMessage = (key) => key in messages;

/** Plain text: put it in textContent. */
export function t(key, params = {}) {
  const message = messages[key];
  const form = typeof message === "string" ? message : message[params.count === 1 ? "one" : "other"];
  return form.replace(/\{(\w+)\}/g, (_, name) => params[name].toLocaleString(language));
}

/** The catalogue's wording for an error's code, or else the server's. */
export const errorText = ({ code, message }) =>
  hasMessage(`errors.${code}`) ? t(`errors.${code}`, { message }) : message;

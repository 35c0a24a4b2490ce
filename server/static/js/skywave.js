// What the scripts of every section share.

const TOAST_MILLISECONDS = 6000;

export const csrfToken = () => document.querySelector("meta[name=csrf-token]").content;

/** Calls `setUp` once for each element that matches, now and after every swap. */
export function onEach(selector, setUp) {
  const seen = new WeakSet();
  const scan = () => {
    for (const element of document.querySelectorAll(selector)) {
      if (seen.has(element)) continue;
      seen.add(element);
      setUp(element);
    }
  };
  document.addEventListener("htmx:load", scan);
  scan();
}

/** Shows a sentence for a while. `action` is `{label, run}`, as for an undo. */
export function toast(text, { tone = "", action } = {}) {
  const toasts = document.getElementById("toasts");
  const element = Object.assign(document.createElement("div"), { className: `toast ${tone}`, textContent: text });
  if (action) {
    const button = Object.assign(document.createElement("button"), { textContent: action.label });
    button.addEventListener("click", () => (element.remove(), action.run()));
    element.append(button);
  }
  for (const other of [...toasts.children]) if (other.textContent === element.textContent) other.remove();
  toasts.append(element);
  const expire = () => (element.matches(":hover, :focus-within") ? setTimeout(expire, 1000) : element.remove());
  setTimeout(expire, TOAST_MILLISECONDS);
}

/** Posts JSON as the viewer. Resolves to the answer, or rejects with the server's sentence. */
export async function post(url, body, options = {}) {
  const headers = { "Content-Type": "application/json", "X-CSRFToken": csrfToken() };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body), ...options });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.message ?? "The server could not do that.");
  return answer;
}

/** Fetches this page again in place, without stopping the player. */
export function refresh() {
  return htmx.ajax("GET", location.href, { target: "#page", select: "#page > *", swap: "innerHTML" });
}

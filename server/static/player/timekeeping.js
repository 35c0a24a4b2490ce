// Counts the seconds that really played, and reports them until the server has taken them.

import { stored, tell } from "./server.js";

const FIRST_REPORT_SECONDS = 6;
const REPORT_EVERY_SECONDS = 45;
const MOST_UNSENT = 30;
const UNSENT = "skywave-unsent";

let session = null;

export function begin(ticket) {
  end();
  session = { ticket, seconds: 0, due: FIRST_REPORT_SECONDS, position: null };
}

/** Follows the audio's own clock, which stands still while it waits for data. */
export function advance(position) {
  if (!session) return;
  const now = performance.now();
  if (session.position !== null) session.seconds += Math.max(0, Math.min(position - session.position, (now - session.at) / 1000 + 0.5));
  Object.assign(session, { position, at: now });
  if (session.seconds < session.due) return;
  session.due = session.seconds + REPORT_EVERY_SECONDS;
  report();
}

export function end() {
  report();
  session = null;
}

function report() {
  if (!session || session.seconds < FIRST_REPORT_SECONDS) return;
  const { ticket, seconds } = session;
  const others = unsent().filter((entry) => entry.ticket !== ticket);
  keep([...others, { ticket, seconds }]);
  send({ ticket, seconds }).then((taken) => taken && resend());
}

const unsent = () => stored("localStorage", UNSENT) ?? [];
const keep = (entries) => stored("localStorage", UNSENT, entries.length ? entries.slice(-MOST_UNSENT) : null);

async function send(entry) {
  if (!(await tell("heard", entry).catch(() => null))) return false;
  keep(unsent().filter(({ ticket, seconds }) => ticket !== entry.ticket || seconds > entry.seconds));
  return true;
}

async function resend() {
  for (const entry of unsent()) await send(entry);
}

addEventListener("pagehide", report);
addEventListener("online", resend);
document.addEventListener("visibilitychange", () => document.hidden && report());
resend();

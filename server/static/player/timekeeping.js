// Counts the seconds that really played, and reports them until the server has taken them.

import { stored, tell } from "./server.js";

const FIRST_REPORT_SECONDS = 6;
const REPORT_EVERY_SECONDS = 45;
const MOST_UNSENT = 30;
const UNSENT = "skywave-unsent";

let spell = null;

export function begin(ticket) {
  end();
  spell = { ticket, seconds: 0, due: FIRST_REPORT_SECONDS, position: null };
}

/** Follows the audio's own clock, which stands still while it waits for data. */
export function advance(position) {
  if (!spell) return;
  const now = performance.now();
  if (spell.position !== null) spell.seconds += Math.max(0, Math.min(position - spell.position, (now - spell.at) / 1000 + 0.5));
  Object.assign(spell, { position, at: now });
  if (spell.seconds < spell.due) return;
  spell.due = spell.seconds + REPORT_EVERY_SECONDS;
  report();
}

export function end() {
  report();
  spell = null;
}

function report() {
  if (!spell || spell.seconds < FIRST_REPORT_SECONDS) return;
  const { ticket, seconds } = spell;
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

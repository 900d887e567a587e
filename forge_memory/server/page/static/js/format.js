// Numbers, times and environments in words.

const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const UTC_DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const day = (iso) => DAY.format(new Date(iso));
/** A date that a program gave with no time is stored as midnight in UTC, and is that day everywhere. */
export const statedDay = (iso) => (Date.parse(iso) % 86_400_000 ? DAY : UTC_DAY).format(new Date(iso));
export const moment = (iso) => MOMENT.format(new Date(iso));
export const number = (value) => value.toLocaleString();
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const share = (part, whole) => (whole ? part / whole : null);
export const count = (amount, noun) => `${number(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const environmentText = (facts, between = ", ") => Object.entries(facts).map(([name, value]) => `${name}=${value}`).join(between);

/** Short labels for an axis: days, or the times of day if all are on one. */
export function timeLabels(isos) {
  const style = day(isos[0]) === day(isos.at(-1)) ? { timeStyle: "short" } : { month: "short", day: "numeric" };
  return isos.map((iso) => new Date(iso).toLocaleString(undefined, style));
}

/** A pitfall's trials are the times that its error was met, a requirement's that it was needed, and a note's that it was read. */
export function record({ kind, passes, followed }) {
  if (!followed) return null;
  const times = count(followed, "time");
  if (kind === "pitfall") return `met ${times}${passes ? `, way out taken in ${number(passes)}` : ""}`;
  if (kind === "note") return `gave this answer ${count(passes, "time")}`;
  return kind === "requirement" ? `needed ${times}` : `passed ${number(passes)} of ${times}`;
}

const DECIDED = { teach: "Taught", retire: "Retired", revert: "Reverted", release: "Released" };

/** A cause is a verb and, for some, the dream that it was done to. */
export function decision({ cause, by }) {
  const [verb, dream] = cause.split(" ");
  return dream ? `${dream} ${DECIDED[verb].toLowerCase()} by ${by}` : `${DECIDED[verb]} by ${by}`;
}

/** A difference between two shares, in percentage points. */
export function points(difference) {
  const rounded = Math.round(difference * 100);
  return `${rounded < 0 ? "−" : "+"}${Math.abs(rounded)}`;
}

export function actionText(action) {
  if (typeof action === "string") return action;
  return action.command ?? `${action.tool}(${JSON.stringify(action.args ?? {})})`;
}

// A fact's state and dates in words, with days as the viewer's calendar has them.

import { statedDay } from "./format.js";

const KEPT_OUT = ["historical", "superseded", "archived", "rejected"];

/** A fragment, such as "I meant Thursday", is shown as the sentence that it was completed to. */
export const sentence = (fact) => (isCompleted(fact) ? fact.normalized : fact.text);
export const isCompleted = ({ text, normalized }) => letters(normalized) !== "" && !letters(text).includes(letters(normalized));
const letters = (text) => text.normalize("NFKC").toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");

export function validity({ valid_from: from, valid_until: until, expires_at: expiry }) {
  return [from && `from ${statedDay(from)}`, until && `until ${statedDay(until)}`, expiry && `expires ${statedDay(expiry)}`].filter(Boolean).join(" ");
}

/** The server's reason ends with a day in UTC, where the state is a matter of time. */
export function reasonOf({ state, reason, valid_from: from, valid_until: until, expires_at: expiry }) {
  const time = { upcoming: from, historical: reason.includes("expired") ? expiry : until }[state];
  return time ? reason.replace(/\d+-\d\d-\d\d$/, statedDay(time)) : reason;
}

/** What to announce once `done` has been done: with a warning, unless the fact is in the state `wanted`. */
export function whatBecameOf(fact, done, wanted = "current") {
  if (fact.state === wanted) return { message: `${done}.` };
  const served = KEPT_OUT.includes(fact.state) ? ", and is not served as true" : "";
  return { message: `${done}, but it is ${fact.state}${served}: ${reasonOf(fact)}.`, tone: "warn" };
}

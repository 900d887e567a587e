import { ask } from "./server.js";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const form = document.querySelector("form");
const status = document.querySelector("[role=status]");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  try {
    const given = Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, value.trim()]));
    const settings = await checked(given);
    await chrome.storage.local.set({ settings });
    status.textContent = `Saved. Captures go to the skill ${settings.skill}.`;
  } catch (error) {
    status.textContent = `Not saved. ${error.message}`;
  }
});

async function checked(given) {
  const { origin, protocol, hostname } = new URL(given.url);
  if (protocol !== "https:" && !(protocol === "http:" && LOOPBACK.includes(hostname))) {
    throw new Error("A server on another machine needs https, or chats and the token would travel in the open.");
  }
  const settings = { ...given, url: origin };
  const skills = await ask(settings, "/skills");
  if (!given.skill && skills.length !== 1) {
    throw new Error(`Name a skill. This token reaches: ${skills.join(", ") || "none that exists"}.`);
  }
  settings.skill ||= skills[0];
  await ask(settings, `/skills/${encodeURIComponent(settings.skill)}`);
  return settings;
}

const { settings = {} } = await chrome.storage.local.get("settings");
for (const [name, value] of Object.entries(settings)) form.elements[name].value = value;

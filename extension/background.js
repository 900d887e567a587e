import { readPage, showNotice } from "./page.js";
import { ask } from "./server.js";

const GRANT_WAIT_MS = 10_000;

// The token is not for scripts that run inside pages, not even ours.
chrome.storage.local.setAccessLevel({ accessLevel: "TRUSTED_CONTEXTS" });

// The only listener: without a click, nothing is read and nothing is sent.
chrome.action.onClicked.addListener(async (tab) => {
  const { settings } = await chrome.storage.local.get("settings");
  if (!settings) return chrome.runtime.openOptionsPage();
  // Chrome ends a worker after 30 s without a call to it, and a model may take longer.
  const awake = setInterval(chrome.runtime.getPlatformInfo, 20_000);
  try {
    await chrome.action.setBadgeText({ tabId: tab.id, text: "…" });
    const report = await capture(tab, settings);
    await tell(tab, String(report.proposed), [summary(report), ...report.warnings.slice(0, 2)].join(" "));
  } catch (error) {
    await tell(tab, "!", error.message);
  } finally {
    clearInterval(awake);
  }
});

async function capture(tab, settings) {
  const body = await read(tab);
  if (!body) throw new Error("Nothing was sent, as no chat was found here. Select the text, and click again.");
  // With the host at its end, no page's title can pass for the name of a JSON file.
  const query = new URLSearchParams({ name: `${tab.title.slice(0, 120)} (${new URL(tab.url).hostname})` });
  if (settings.user) query.set("user", settings.user);
  return ask(settings, `/skills/${encodeURIComponent(settings.skill)}/capture?${query}`, { method: "POST", body });
}

// Chromium may report a click before the access that it grants has reached the page.
async function read(tab) {
  const giveUp = Date.now() + (/^https?:/.test(tab.url) ? GRANT_WAIT_MS : 0);
  for (;;) {
    try {
      return await inPage(tab, readPage);
    } catch (error) {
      if (Date.now() >= giveUp) throw new Error(`The browser does not let extensions read this page. ${error.message}`);
      await new Promise((resume) => setTimeout(resume, 100));
    }
  }
}

function summary({ proposed, proposals }) {
  if (!proposed) return proposals.length ? "Nothing new: this was captured before." : "No fact or decision was found.";
  const waits = proposals.some((each) => each.state === "proposed");
  return waits ? `${proposed} proposed. Review them in the inbox.` : `${proposed} stored.`;
}

async function tell(tab, badge, text) {
  // The tab may have been closed, or may be one that cannot be written to.
  await Promise.allSettled([
    chrome.action.setBadgeText({ tabId: tab.id, text: badge }),
    chrome.action.setTitle({ tabId: tab.id, title: text }),
    inPage(tab, showNotice, text),
  ]);
}

async function inPage(tab, func, ...args) {
  const [{ result }] = await chrome.scripting.executeScript({ target: { tabId: tab.id }, func, args });
  return result;
}

// These run inside the page, after a click. Each is copied there on its own, so none may use the others.

/** The selection, or else the chat: as OpenAI messages where the page marks who spoke, or as text. */
export function readPage() {
  const USER = '[data-message-author-role="user"], [data-testid="user-message"], user-query';
  const ASSISTANT = '[data-message-author-role="assistant"], .font-claude-response, model-response';
  const selection = getSelection();
  const selected = selection.toString().trim();
  const range = selected && selection.rangeCount ? selection.getRangeAt(0) : null;

  function textOf(node) {
    if (range && !range.intersectsNode(node)) return "";
    if (node.nodeType === Node.TEXT_NODE) {
      const start = node === range?.startContainer ? range.startOffset : 0;
      const text = node.data.slice(start, node === range?.endContainer ? range.endOffset : undefined);
      const keepsLines = getComputedStyle(node.parentElement).whiteSpaceCollapse !== "collapse";
      return keepsLines ? text : text.replace(/\s+/g, " ");
    }
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("pre, button, svg")) return "";
    const { display } = getComputedStyle(node);
    if (display === "none") return "";
    const inner = [...node.childNodes].map(textOf).join("");
    return display.startsWith("inline") && !node.matches("br") ? inner : `\n${inner}\n`;
  }

  const anyone = `${USER}, ${ASSISTANT}`;
  const messages = [...document.querySelectorAll(anyone)]
    .filter((element) => !element.parentElement.closest(anyone))
    .map((element) => ({
      role: element.matches(USER) ? "user" : "assistant",
      content: textOf(element).replace(/\s*\n\s*/g, "\n").trim(),
    }))
    .filter((message) => message.content);
  return messages.length ? JSON.stringify({ messages }) : selected;
}

export function showNotice(text) {
  document.getElementById("forge-memory-notice")?.remove();
  const notice = Object.assign(document.createElement("div"), { id: "forge-memory-notice", role: "status" });
  notice.style.cssText = `all: initial; position: fixed; top: 16px; right: 16px; z-index: 2147483647;
    max-width: 360px; padding: 12px 16px; border-radius: 8px; box-shadow: 0 4px 16px #0005;
    font: 14px/1.4 system-ui, sans-serif; color: #fff; background: #23272e;`;
  notice.textContent = `Forge Memory: ${text}`;
  document.documentElement.append(notice);
  setTimeout(() => notice.remove(), 10_000);
}

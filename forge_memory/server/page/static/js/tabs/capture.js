// The upload box: a transcript in, proposals out.

import { write } from "../api.js";
import { field } from "../dialogs.js";
import { fill, form, h } from "../dom.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { line, section } from "../parts.js";
import { refresh } from "../region.js";

const MOST_DIFFERENCES = 50;

export function captureBox(viewer) {
  const chosen = h("strong", "Choose a file, or drop it here");
  const prompt = chosen.textContent;
  const file = h("input", { type: "file", "aria-label": "Transcript file", onchange: () => fill(chosen, file.files[0]?.name ?? prompt) });
  const result = h("div.stack", { role: "status", hidden: true });
  const submit = h("button.primary", "Propose facts");

  async function send({ pasted, user, title, second }) {
    if (submit.ariaDisabled) return;
    const transcript = file.files[0] ?? (pasted.trim() && new File([pasted], "pasted text"));
    result.hidden = false;
    if (!transcript) return fill(result, h("p.note.bad", "Choose a file, or paste some text."));
    submit.ariaDisabled = "true";
    fill(result, h("p.quiet", `Reading ${transcript.name}…`));
    try {
      fill(result, outcome(await write("capture", transcript, { name: transcript.name, user, title, second_opinion: Boolean(second) })));
      file.value = box.elements.pasted.value = "";
      fill(chosen, prompt);
      refresh();
    } catch (error) {
      fill(result, h("p.note.bad", error.message));
    }
    submit.ariaDisabled = null;
  }

  const box = form("form.card.stack", send, { "aria-label": "Capture" },
    h("h2", "Capture a transcript"),
    h("div.drop", icon("upload"), chosen, h("span.quiet.small", "Plain text, a ChatGPT or Claude export, or OpenAI messages"), file),
    field("Or paste it", "pasted", { lines: 3 }),
    h("div.columns.narrow",
      !viewer.user && field("User", "user", { placeholder: "The skill's own" }),
      field("Title contains", "title", { placeholder: "Any conversation" })),
    h("div.row.spread", h("label.row", h("input", { type: "checkbox", name: "second" }), "Get a second opinion"), submit),
    result);
  return box;
}

function outcome({ proposed, proposals, lines, extractors, warnings, differences }) {
  const known = proposals.length - proposed;
  const stored = proposals.some((each) => each.state && each.state !== "proposed");
  return [
    h(`div.note.${proposed ? "good" : "plain"}`,
      h("strong", proposed ? `${count(proposed, "fact")} ${stored ? "stored" : "proposed"}` : "Nothing new was found"),
      line(`${count(lines, "line")} read by ${extractors.join(" and ")}`, known > 0 && `${known} already known`)),
    warnings.map((warning) => h("p.note.warn.small", warning)),
    differences && section("Second opinion",
      differences.length ? differences.slice(0, MOST_DIFFERENCES).map(difference) : h("p.quiet", "The two agree."),
      differences.length > MOST_DIFFERENCES && line(`and ${count(differences.length - MOST_DIFFERENCES, "more difference")}`)),
  ];
}

function difference(each) {
  const opinion = (name, found) => [h("dt", name), h("dd", found.length ? found.map((text) => h("p", text)) : h("span.quiet", "nothing"))];
  return h("div.note.info.stack.tight",
    line(`${each.message ? `Message ${each.message}, line` : "Line"} ${each.line}: ${each.quote}`),
    h("dl.pairs.wrapping", opinion(each.first_extractor, each.first), opinion(each.second_extractor, each.second)));
}

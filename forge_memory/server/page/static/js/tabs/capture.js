// The upload box: a transcript in, proposals out.

import { write } from "../api.js";
import { notify } from "../dialogs.js";
import { fill, form, h } from "../dom.js";
import { draft } from "../drafts.js";
import { field } from "../fields.js";
import { count } from "../format.js";
import { icon } from "../icons.js";
import { line, section } from "../parts.js";
import { refresh } from "../region.js";

const MOST_DIFFERENCES = 50;
const PROMPT = "Choose a file, or drop it here";

export function captureBox(viewer) {
  const chosen = h("strong", PROMPT);
  const file = h("input", { type: "file", "aria-label": "Transcript file", onchange: showFile });
  const remove = h("button", { type: "button", hidden: true, onclick: dropFile }, "Remove the file");
  const result = h("div.stack", { role: "status", hidden: true });
  const submit = h("button.primary", "Propose facts");

  function showFile() {
    fill(chosen, file.files[0]?.name ?? PROMPT);
    remove.hidden = !file.files.length;
  }

  function dropFile() {
    file.value = "";
    showFile();
  }

  /** Only what was read is cleared, and only if it has not been changed meanwhile. */
  function clear(transcript, pasted) {
    if (transcript === file.files[0]) dropFile();
    if (transcript.isPasted && box.elements.pasted.value === pasted) box.elements.pasted.value = "";
    typed.save();
  }

  async function send({ pasted, user, title, second }) {
    if (submit.ariaDisabled) return;
    const transcripts = [...file.files, pasted.trim() && Object.assign(new File([pasted], "pasted text"), { isPasted: true })].filter(Boolean);
    result.hidden = false;
    if (!transcripts.length) return fill(result, h("p.note.bad", "Choose a file, or paste some text."));
    submit.ariaDisabled = "true";
    const reports = transcripts.map(({ name }) => h("div.stack.tight", h("p.quiet", `Reading ${name}…`)));
    fill(result, reports);
    for (const [index, transcript] of transcripts.entries()) {
      const named = transcripts.length > 1 && h("h3", transcript.name);
      try {
        const asked = { name: transcript.name, user: user?.trim(), title, second_opinion: Boolean(second) };
        fill(reports[index], named, outcome(await write("capture", transcript, asked)));
        clear(transcript, pasted);
      } catch (error) {
        fill(reports[index], named, h("p.note.bad", error.message));
        if (!box.isConnected) notify(`${transcript.name} was not captured. ${error.message}`, "bad");
      }
    }
    submit.ariaDisabled = null;
    refresh();
  }

  const box = form("form.card.stack", send, { "aria-label": "Capture" },
    h("h2", "Capture a transcript"),
    h("div.drop", icon("upload"), chosen, h("span.quiet.small", "Plain text, a ChatGPT or Claude export, or OpenAI messages"), file),
    remove,
    field("Or paste it", "pasted", { lines: 3 }),
    h("div.columns.narrow",
      !viewer.user && field("User", "user", { placeholder: "The skill's own" }),
      field("Title contains", "title", { placeholder: "Any conversation" })),
    h("div.row.spread", h("label.row", h("input", { type: "checkbox", name: "second" }), "Get a second opinion"), submit),
    result);
  const typed = draft(box, "capture");
  return box;
}

function outcome({ proposed, proposals, lines, extractors, warnings, differences }) {
  const known = proposals.length - proposed;
  const stored = proposals.some((each) => each.state && each.state !== "proposed");
  return [
    h(`div.note.${proposed ? "good" : "plain"}`,
      h("strong", proposed ? `${count(proposed, "fact")} ${stored ? "stored" : "proposed"}` : "Nothing new was found"),
      line(`${count(lines, "line")} read by ${extractors.join(" and ")}`, known > 0 && `${known} already known, or proposed before`)),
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

// Modal dialogs: the keyboard shortcuts and the quality report.

import { $, createElement, formatCount, formatName, setChildren } from "./dom.js";
import { fetchJson } from "./http.js";
import { state } from "./session.js";

const SHORTCUTS = [
  ["Y N", "Yes or no. For a value: the one shown, or absent."],
  ["1 9", "An option, or a level"],
  ["C", "Cannot tell"],
  ["A", "Agree with the model"],
  ["E S", "Type a value, or take the selected text"],
  ["Enter Esc", "Save the typed value, or discard it"],
  ["R", "Every open yes/no question is no, and every open value absent"],
  ["↓ ↑", "Another question. J and K do the same."],
  ["F", "Find a question by typing, then Enter"],
  ["Space P", "The next case or the previous one. → and ← do the same."],
  ["U", "Undo your last label"],
  ["PgDn PgUp", "Scroll the report"],
  ["] [ W", "The next slice, the previous one, another window"],
  ["/", "Go to an id. In a blind mode, only to a record that you have labelled."],
  ["M Q", "The next mode; agreement and the audit"],
];

export function showKeyHelp() {
  const rows = SHORTCUTS.map(([keys, description]) => [
    keys.split(" ").map((key) => [createElement("kbd", {}, key), " "]),
    description,
  ]);
  openDialog("Keys", createTable(["Key", "Action"], rows));
}

export async function showQualityReport() {
  const { progress, agreements, audit } = await fetchJson("api/quality", {});
  const { output_name, record_count, model } = state.run;
  const createPlaceholder = (message) => createElement("p.muted", {}, message);
  openDialog(
    `${output_name}: ${formatCount(record_count)} records, answered by ${model}`,
    createElement("h3", {}, "Labelled records"),
    createProgressSection(progress),
    createElement("h3", {}, "Agreement between readers"),
    agreements.length
      ? createAgreementTable(agreements)
      : createPlaceholder("No case has two readers yet. Use Second read to label others' cases."),
    createElement("h3", {}, "Answers accepted without review"),
    audit ? createAuditTable(audit) : createPlaceholder("No answer of this model is audited yet."),
  );
}

function createProgressSection(progress) {
  const formatRecords = (count) => `${formatCount(count)} record${count === 1 ? "" : "s"}`;
  const rows = [
    ["Sample, for fitting", progress.fitting],
    ["Sample, for validation", progress.validation],
    ["Audit", progress.audit],
    ["Queue", progress.queue],
  ].map(([title, { complete_count, partial_count }]) => [
    title,
    formatCount(complete_count),
    formatCount(partial_count),
  ]);
  const pendingCount = progress.queue_pending_count;
  const pending = `${formatRecords(pendingCount)} ${pendingCount === 1 ? "is" : "are"}`;
  const createWarning = (title, count) =>
    count > 0 &&
    createElement(
      "p.notice",
      {},
      `${title}: ${formatRecords(count)} had labels excluded, because the reader had seen the ` +
        "model's answers. The results may be biased until another reader labels them in that mode.",
    );
  return [
    createTable(["Labelled in", "Fully", "Partly"], rows),
    createElement("p", {}, `${pending} waiting in the queue.`),
    createWarning("Blind sample", progress.exposed_sample_count),
    createWarning("Audit", progress.exposed_audit_count),
  ];
}

function createAgreementTable(agreements) {
  const rows = agreements.map(({ reviewers, question, agreed_count, case_count, kappa }) => [
    reviewers.join(", "),
    formatName(question),
    `${formatCount(agreed_count)} of ${formatCount(case_count)}`,
    kappa === null ? "undefined" : kappa.toFixed(2),
  ]);
  return createTable(["Readers", "Question", "Agree", "Cohen's kappa"], rows);
}

function createAuditTable({ by_answer, by_case, by_question, undecided_count }) {
  const formatRate = (rate) => `${(100 * rate).toFixed(1)}%`;
  const rows = [
    ["All audited answers", by_answer],
    ["Records with any wrong", by_case],
    ...Object.entries(by_question).map(([name, errorRate]) => [formatName(name), errorRate]),
  ].map(([title, { error_count, total_count, interval }]) => [
    title,
    `${formatCount(error_count)} of ${formatCount(total_count)}`,
    formatRate(error_count / total_count),
    interval.map(formatRate).join(" to "),
  ]);
  const footnote = `${formatCount(undecided_count)} more are marked "cannot tell", or are disputed.`;
  return [
    createTable(["Audited", "Wrong", "Error", "95% interval"], rows),
    undecided_count > 0 && createElement("p", {}, footnote),
  ];
}

function createTable(headings, rows) {
  const head = createElement(
    "tr",
    {},
    headings.map((heading) => createElement("th", { scope: "col" }, heading)),
  );
  const body = rows.map((cells) =>
    createElement(
      "tr",
      {},
      cells.map((cell) => createElement("td", {}, cell)),
    ),
  );
  return createElement(
    "table",
    {},
    createElement("thead", {}, head),
    createElement("tbody", {}, body),
  );
}

function openDialog(title, ...content) {
  $("dialog-title").textContent = title;
  setChildren($("dialog-body"), content);
  $("dialog").showModal();
}

// Renders the rows of the follow-up list, and one row with its history and its patient's timeline.

import { $, createElement, formatCount, formatName, highlightSpans, setChildren } from "./dom.js";

const MILLISECONDS_PER_DAY = 86_400_000;
const ACTION_NAMES = { close: "Closed", dismiss: "Dismissed", reopen: "Reopened", undo: "Undid the last action" };

export function formatRequest({ modality, region, finding, review, step, step_count, is_removed }) {
  const examination = [modality, region].filter(Boolean).join(" ");
  if (review?.includes("unreadable_report")) return "Unreadable report";
  if (is_removed && !examination) return "Earlier recommendation";
  const request = formatName(examination || "follow-up") + (finding ? ` for ${finding}` : "");
  if (is_removed) return `${request}, retracted`;
  if (step_count === null) return `${request}, step ${step} of a recurring series`;
  return step_count > 1 ? `${request}, step ${step} of ${step_count}` : request;
}

export const formatPatient = ({ patient }) => (patient ? `Patient ${patient}` : "No patient");

export function formatAction({ kind, assignee, completion_report_id: reportId }) {
  if (kind === "assign") return assignee ? `Assigned to ${assignee}` : "Unassigned";
  const verb = kind === "close" ? "completed by" : "not completed by";
  return ACTION_NAMES[kind] + (reportId ? `, as ${verb} ${reportId}` : "");
}

const joinParts = (...parts) => parts.filter(Boolean).join(" · ");

function createStatusTag({ status, due_date }, asOf) {
  const dayCount = Math.round((Date.parse(asOf) - Date.parse(due_date)) / MILLISECONDS_PER_DAY);
  const days = `${formatCount(Math.abs(dayCount))} ${Math.abs(dayCount) === 1 ? "day" : "days"}`;
  let text = formatName(status ?? "no status");
  if (status === "overdue") text = `${days} overdue`;
  else if (status === "pending" && dayCount < 0) text = `Due in ${days}`;
  return createElement(`span.tag.status.${status ?? "warn"}`, {}, text);
}

export function createListItem(row, asOf, onSelect) {
  const source = joinParts(formatPatient(row), `report ${row.id}`, row.assignee && `assigned to ${row.assignee}`);
  const button = createElement(
    "button",
    { "data-key": row.key, click: onSelect },
    createElement("b", {}, formatRequest(row)),
    createStatusTag(row, asOf),
    createElement("span.muted", {}, source),
    createElement("span.muted.due", {}, row.due_date && `Due ${row.due_date}`),
    row.reasons.map((reason) => createElement("span.reason", {}, `To review: ${reason}`)),
  );
  return createElement("li", {}, button);
}

// `loadReport` resolves with the text and the highlights of a report that `view` has without them.
export function renderRow(view, asOf, loadReport) {
  const { row, history, detached_history, reports } = view;
  $("row-title").textContent = formatRequest(row);
  setChildren($("row-status"), createStatusTag(row, asOf));
  $("row-summary").textContent = joinParts(
    formatPatient(row),
    row.due_date && `due ${row.due_date}`,
    row.due_date && !row.interval_months && "no interval stated",
    row.assignee && `assigned to ${row.assignee}`,
  );
  setChildren(
    $("row-body"),
    row.reasons.map((reason) => createElement("p.notice", {}, `To review: ${reason}`)),
    createElement("p.quotation", {}, row.evidence),
    createHistory("History", history, false),
    createHistory("Actions on earlier versions of this report", detached_history, true),
    createElement("h3", {}, "Timeline"),
    createElement("ul.timeline", {}, reports.map((report) => createReport(report, loadReport))),
  );
}

function createHistory(title, actions, showsEvidence) {
  const items = actions.toReversed().map((action) => {
    const time = new Date(action.timestamp).toLocaleString("sv", { dateStyle: "short", timeStyle: "short" });
    return createElement(
      "li",
      {},
      createElement("b", {}, formatAction(action)),
      action.reason && `: ${action.reason}`,
      createElement("div.muted", {}, joinParts(action.reviewer, time, showsEvidence && `on "${action.evidence}"`)),
    );
  });
  return items.length > 0 && [createElement("h3", {}, title), createElement("ul.history", {}, items)];
}

function createReport(report, loadReport) {
  const { id, date, exam, is_source, is_completion, reasons, recommendation_count } = report;
  const isRelated = "text" in report;
  const heading = createElement(
    "summary",
    {},
    createElement("b", {}, date ?? "No date"),
    createElement(is_completion ? "mark.current" : "span", {}, exam ?? "Report"),
    createElement("span.muted", {}, id),
    is_source && createElement("span.tag", {}, "This row"),
    is_completion && createElement("span.tag.status.done", {}, "Completes it"),
    reasons.length > 0 && createElement("span.tag.warn", {}, "To review"),
    !is_source && recommendation_count > 0 && createElement("span.tag", {}, "Has a recommendation"),
  );
  const content = createElement("div");
  const showText = ({ text, highlights, error }) =>
    setChildren(
      content,
      reasons.map((reason) => createElement("p.reason", {}, reason)),
      error && createElement("p.error", {}, error),
      createElement("div.text", {}, highlightSpans(text, highlights)),
    );
  const loadText = async ({ target }) => {
    if (isRelated || !target.open) return;
    showText(await loadReport(report).catch(({ message }) => ({ text: "", highlights: [], error: message })));
  };
  if (isRelated) showText(report);
  const details = createElement("details", { open: isRelated ? "" : null, toggle: loadText }, heading, content);
  return createElement(isRelated ? "li.related" : "li", {}, details);
}

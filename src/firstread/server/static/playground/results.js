// Answers as probability bars, with their evidence and the reasons for their review flags.

import { $, createBar, createElement, formatName, formatPercent, highlightSpans, setChildren } from "./dom.js";
import { formatContent } from "./drafts.js";

// A question may be named "constructor", which every object has.
const getOwnProperty = (object = {}, name) => (Object.hasOwn(object, name) ? object[name] : undefined);

// `text` is the state as it was sent, to which the spans refer. `titles` is a Map from a question's id to its heading.
export function showResults(result, text, titles) {
  // A reason that several answers share and no answer lacks, such as a missing calibration, is stated once.
  const reasonLists = Object.keys(result.answers).map((name) => getOwnProperty(result.review_reasons, name) ?? []);
  const isShared = (reason) => reasonLists.length > 1 && reasonLists.every((reasons) => reasons.includes(reason));
  const cards = Object.keys(result.answers).map((name) => createCard(result, name, titles.get(name), isShared));
  const highlights = cards.flatMap((card) => card.highlights);
  // A task may have twenty findings, so those that are present or flagged come first.
  cards.sort((a, b) => b.isNotable - a.isNotable);
  const textAttributes = { tabindex: 0, role: "group", "aria-label": "The text, with its evidence" };
  setChildren(
    $("results"),
    result.notice && createElement("p.notice", {}, result.notice),
    reasonLists[0].filter(isShared).map((reason) => createElement("p.notice", {}, `Every answer needs review. ${reason}`)),
    highlights.length > 0 && createElement("div.text", textAttributes, highlightSpans(text, highlights)),
    cards.map((card) => card.node),
  );
  const [report, mark] = [".text", "mark"].map((selector) => $("results").querySelector(selector));
  if (mark && mark.offsetTop > report.clientHeight / 2) report.scrollTop = mark.offsetTop - report.clientHeight / 4;
}

function createCard(result, name, title, isSharedReason) {
  const getField = (field) => getOwnProperty(result[field], name);
  const answer = result.answers[name];
  const { summary, isPositive, bars } = describeAnswer(answer, getField("decisions"));
  const isFlagged = result.review.includes(name);
  const reasons = (getField("review_reasons") ?? []).filter((reason) => !isSharedReason(reason));
  const isNotable = isPositive || reasons.length > 0;
  const isDenied = getField("details")?.status === "negated";
  const showsEvidence = isNotable || isDenied;
  const heading = createElement(
    "div.row",
    {},
    createElement("h3.grow", {}, title || formatName(name)),
    getField("answered_by") && createElement("span.tag", {}, getField("answered_by")),
    isFlagged && createElement("span.tag.warn", {}, "review"),
    createElement(isPositive ? "span.decision" : "span.decision.none", {}, summary),
  );
  const quote = showsEvidence && (getField("evidence") ?? answer.text);
  const node = createElement(
    "div.answer",
    { "data-question": name },
    heading,
    bars.map(createOptionRow),
    quote && createElement("p.evidence", {}, quote),
    isPositive && formatDetails(getField("details")),
    reasons.map((reason) => createElement("p.notice", {}, reason)),
  );
  const highlights = [
    { span: showsEvidence && getField("evidence_spans"), kind: isPositive ? "current" : "denied" },
    { span: answer.span, kind: "value" },
  ];
  return { node, isNotable, highlights: highlights.filter(({ span }) => span) };
}

function formatDetails({ status, side, change, severity, size_mm: size } = {}) {
  const words = [status === "uncertain" && status, side, change, severity, size && `${size} mm`].filter(Boolean);
  return words.length > 0 && createElement("div.row", {}, words.map((word) => createElement("span.tag", {}, word)));
}

function createOptionRow([label, probability]) {
  const percentage = createElement("span", {}, formatPercent(probability));
  return createElement("div.option", {}, createElement("span", {}, label), createBar(probability), percentage);
}

// The decision may follow a calibrated threshold, so it is not always the likeliest answer.
function describeAnswer(answer, decision) {
  if (answer.type === "noul") {
    const summary = decision === null ? "Unknown" : decision ? "Yes" : "No";
    return { summary, isPositive: summary !== "No", bars: [["chance of yes", answer.noul]] };
  }
  if (answer.probabilities) {
    const bars = Object.entries(answer.probabilities).map(([key, p]) => [answer.legend ? formatContent(answer.legend[key]) : key, p]);
    return { summary: answer.type === "choice" ? decision : bars[decision][0], isPositive: true, bars };
  }
  if (!answer.span) return { summary: "Absent", isPositive: false, bars: [["absent", answer.p_absent]] };
  const summary = answer.value === null ? "Unresolved" : `${answer.comparator ?? ""}${answer.value} ${answer.unit ?? ""}`.trim();
  return { summary, isPositive: true, bars: [["this value", answer.confidence], ["absent", answer.p_absent]] };
}

// Shows the selected report, and accepts a verdict only while that report is on screen.

import { $, createElement, formatPercent, highlightSpans, setChildren } from "./dom.js";
import { formatFields, formatValue } from "./explore-list.js";
import { describeSubject, findQuestion, getListName, getParameter, getQuery, listAnswers, state } from "./explore-query.js";
import { formatQuantity } from "./explore-summary.js";
import { fetchBytes, fetchJson } from "./http.js";
import { REVIEW_REASON_MESSAGES } from "./reasons.js";
import { getReviewer } from "./reviewer.js";

// Nobody reads a report in less time, so an earlier key or click was meant for the previous one.
const MIN_DISPLAY_MILLISECONDS = 350;
const MIN_VISIBLE_PIXELS = 40;
const REASON_MESSAGES = {
  ...REVIEW_REASON_MESSAGES,
  doubtful: "The model is unsure of this answer, or an earlier label no longer applies.",
  conflicting_annotation: 'A reviewer answered "no" to a question that includes this finding.',
  doubtful_exclusion: "It is doubtful whether the report has the excluded finding.",
  side_not_stated: "The report has the finding, but does not state its side.",
  undecided: "Reviewers disagree, or cannot tell.",
};

// It is replaced for each report, so that a late response for an earlier one can be detected.
let shown = { key: null, isReady: false };

export function blockVerdicts() {
  shown = { key: null, isReady: false };
  $("verdicts").ariaDisabled = "true";
}

export async function openReport() {
  const { row } = state;
  const key = JSON.stringify([getQuery(), row, getReviewer()]);
  if (key === shown.key) return;
  blockVerdicts();
  const own = (shown = { key, isReady: false });
  const request = row && getReviewer() && { query: getQuery(), record: row.record, reviewer: getReviewer() };
  let report = null;
  // The list is painted first, and a report that is passed over within one frame is never requested.
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  if (own !== shown) return;
  try {
    report = request && (await fetchJson("api/explore/report", request));
    if (report?.is_image) report.viewer = await createImageViewer(row);
  } catch (error) {
    [report, own.key] = [null, null];
    throw error;
  } finally {
    if (own === shown) renderReport(report && row, report);
  }
  if (report && own === shown) enableVerdictsLater();
}

function enableVerdictsLater() {
  const own = shown;
  const setReady = (isReady) => {
    own.isReady = isReady;
    if (own === shown) $("verdicts").ariaDisabled = !isReady;
  };
  setReady(false);
  setTimeout(setReady, MIN_DISPLAY_MILLISECONDS, true);
}

// If the report is scrolled out of sight, this brings it back and returns false.
export function canSaveVerdict() {
  if (!shown.isReady || $("verdicts").hidden) return false;
  const { top, bottom } = $("text").getBoundingClientRect();
  const visibleBottom = Math.min(bottom, innerHeight, $("verdicts").getBoundingClientRect().top);
  if (visibleBottom - Math.max(top, 0) >= MIN_VISIBLE_PIXELS) return true;
  revealReport();
  enableVerdictsLater();
  return false;
}

export function revealReport() {
  $("report").scrollIntoView({ block: $("report").offsetHeight > innerHeight ? "start" : "nearest" });
  findEvidence()?.scrollIntoView({ block: "nearest" });
}

const findEvidence = () => $("text").querySelector("mark.current.value") ?? $("text").querySelector("mark.current, mark");

function renderReport(row, report) {
  $("record-id").textContent = row ? row.record.id || "No id" : "No report is open";
  $("record-fields").textContent = $("record-fields").title = row ? formatFields(row) : "";
  const notes = row ? [row.error, ...row.reasons.map((reason) => REASON_MESSAGES[reason])] : [];
  setChildren($("report-notes"), notes.map((note) => note && createElement("p.notice", {}, note)));
  setChildren($("text"), report && (report.viewer ?? highlightSpans(report.text ?? "", report.marks)));
  $("text").scrollTop = 0;
  const [evidence, pane] = [findEvidence(), $("text")].map((element) => element?.getBoundingClientRect());
  if (evidence?.bottom > pane.bottom) $("text").scrollTop = evidence.top - pane.top - pane.height / 3;
  $("verdicts").hidden = !(report?.text || report?.viewer);
  if (!$("verdicts").hidden) renderVerdicts(row, report);
  // A small window scrolls as one page, which must not keep its offset into the previous report.
  if ($("report").getBoundingClientRect().top < 0) revealReport();
}

function renderVerdicts(row, { reviewers, same_text_count }) {
  const value = formatValue(row);
  $("prompt").textContent = `${describeSubject().replace(/^./, (first) => first.toUpperCase())}${value ? `: ${value}` : ""}?`;
  const { question } = state.results;
  const { instructions, definition } = findQuestion(question) ?? {};
  $("prompt").title = [instructions, definition].filter(Boolean).join("\n");
  const notes = [
    reviewers.length ? `Answered by ${reviewers.join(", ")}` : row.p !== null && `Model: ${formatPercent(row.p)}`,
    question && "Sets the output's label",
    same_text_count > 1 && `Also applies to ${formatQuantity(same_text_count - 1, "other record")} with the same text`,
  ];
  $("verdict-note").textContent = notes.filter(Boolean).join(" · ");
  const isClaim = row.match || ["matches", "sample"].includes(getListName());
  $("verdict-yes").lastChild.textContent = isClaim ? "Confirm" : "Yes";
  $("verdict-no").lastChild.textContent = isClaim ? "Reject" : "No";
  const verdict = getListName() !== "sample" || row.is_sampled ? row.verdict : null;
  for (const [id, name] of Object.entries({ yes: "yes", no: "no", unsure: "undecided" })) {
    $(`verdict-${id}`).ariaPressed = verdict === name;
  }
}

// Resolves once the first image is decoded. It is the evidence if that names one, and else the middle one.
async function createImageViewer({ record, excerpt }) {
  const captions = await fetchJson("api/captions", { record });
  const [image, caption] = [createElement("img"), createElement("span.muted")];
  const showImage = async () => {
    const index = slider.valueAsNumber;
    const png = await fetchBytes("api/image", JSON.stringify({ record, image_index: index }));
    if (index !== slider.valueAsNumber) return;
    image.src = URL.createObjectURL(new Blob([png], { type: "image/png" }));
    image.alt = caption.textContent = captions[index] || "The image";
    await image.decode();
    URL.revokeObjectURL(image.src);
  };
  const input = () => showImage().catch((error) => (caption.textContent = error.message));
  const slider = createElement("input", { type: "range", max: captions.length - 1, "aria-label": "Image", input });
  slider.value = captions.includes(excerpt.text) ? captions.indexOf(excerpt.text) : Math.floor(captions.length / 2);
  await showImage();
  return [image, captions.length > 1 && slider, caption];
}

// Rejecting one option of a choice or a score is no label, unless one other remains.
// Resolves with the right option, with null if the question has no options, or with undefined on Cancel.
export function selectCorrectOption() {
  const answers = listAnswers(findQuestion(getParameter("question")));
  const others = answers.filter(({ value }) => value !== getParameter("answer"));
  if (others.length < 2) return others[0]?.value ?? null;
  return new Promise((resolve) => {
    // The second click of a double click on Reject may land on an option.
    const createOption = ({ name, value }) =>
      createElement("button", { click: (event) => (event.detail > 1 ? event.preventDefault() : resolve(value)) }, name);
    setChildren($("correct-options"), others.map(createOption));
    $("correction").addEventListener("close", () => resolve(undefined), { once: true });
    $("correction").showModal();
  });
}

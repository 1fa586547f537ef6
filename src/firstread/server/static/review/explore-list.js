// Renders the list of reports, and downloads it.

import { $, createElement, formatCount, formatName, highlightSpans, setChildren, showMessage } from "./dom.js";
import { describeSubject, findQuestion, getListName, getParameter, getQuery, hasFilters, state } from "./explore-query.js";
import { isScanning } from "./explore-summary.js";
import { fetchJson } from "./http.js";
import { getReviewer } from "./reviewer.js";

const VERDICT_LABELS = { yes: "Confirmed", no: "Rejected", undecided: "Undecided" };
const EMPTY_MESSAGES = {
  matches: "No report matches.",
  doubtful: "No answer is doubtful.",
  unsearched: "Every record was searched.",
  sample: "There is no match to sample.",
};

// Rendering the same rows again during a scan would swallow a click.
let renderedRows = null;
let isDownloading = false;

export const formatFields = ({ date, exam, patient }) =>
  [date, exam, patient && `Patient ${patient}`].filter(Boolean).join(" · ");

// Returns the extracted value of `row` with its comparator and unit, or null.
export function formatValue({ answer, comparator }) {
  const question = findQuestion(getParameter("question"));
  if (answer === null || !question || question.options.length) return null;
  return [comparator, `${answer}`, question.unit].filter(Boolean).join(" ");
}

export function renderList() {
  const { counts, precision, rows, page, page_count, first_row, row_count, exams } = state.results;
  const sampledCount = precision.decided_count + precision.undecided_count;
  for (const button of $("lists").children) {
    const name = button.dataset.list || "matches";
    const count = counts[name] ?? sampledCount;
    button.ariaPressed = name === getListName();
    button.firstElementChild.textContent = formatCount(count);
    button.firstElementChild.className = count && ["doubtful", "unsearched"].includes(name) ? "tag warn" : "tag";
  }
  const rowsKey = JSON.stringify([getListName(), rows]);
  if (rowsKey !== renderedRows) setChildren($("rows"), rows.map(createRow));
  renderedRows = rowsKey;
  // A row reveals the model's answer, which is recorded under the reviewer's name.
  $("rows").hidden = !rows.length || !getReviewer();
  showMessage("no-rows", !rows.length && describeEmptyList());
  const range = `${formatCount(first_row + 1)}–${formatCount(first_row + rows.length)} of ${formatCount(row_count)}`;
  $("page-range").textContent = rows.length ? range + (isScanning() ? " so far" : "") : "";
  $("previous-page").disabled = page === 1;
  $("next-page").disabled = page === page_count;
  $("download").disabled = isScanning() || !(counts[getListName()] ?? sampledCount);
  if (`${exams}` !== $("exam-names").dataset.names) {
    $("exam-names").dataset.names = exams;
    setChildren($("exam-names"), exams.map((value) => createElement("option", { value })));
  }
}

function describeEmptyList() {
  const { searched, unsearched, doubtful } = state.results.counts;
  if (isScanning()) return getListName() === "sample" ? "The sample is drawn when the search has finished." : "Searching…";
  if (!searched && !unsearched && hasFilters()) return "No record passes the filters on examination and date.";
  const hasOthers = getListName() === "matches" && doubtful + unsearched > 0;
  return EMPTY_MESSAGES[getListName()] + (hasOthers ? " See the doubtful ones and those not searched." : "");
}

function createRow(row) {
  const { record, excerpt, verdict, reasons, status, side, change, size_mm } = row;
  // The sample asks again about a match that was only hand-picked.
  const shownVerdict = getListName() !== "sample" || row.is_sampled ? verdict : null;
  const details = [status === "uncertain" && status, side, change].filter(Boolean).map(formatName);
  const tags = [...details, size_mm && `${size_mm} mm`, formatValue(row)].filter(Boolean);
  const verdictClass = shownVerdict === "undecided" ? "warn" : shownVerdict;
  return createElement(
    shownVerdict === "no" ? "li.rejected" : "li",
    { id: `row-${record.index}`, role: "option", "aria-selected": "false", "data-position": record.index },
    createElement(
      "div.row-heading",
      {},
      createElement("span.fields", {}, createElement("b", {}, record.id || "No id"), formatFields(row)),
      tags.map((tag) => createElement("span.tag", {}, tag)),
      reasons.length > 0 && !shownVerdict && createElement("span.tag.warn", {}, row.match ? "Doubtful" : "May match"),
      shownVerdict && createElement(`span.tag.${verdictClass}`, {}, VERDICT_LABELS[shownVerdict]),
    ),
    excerpt.text && !row.error
      ? createElement("p.excerpt", {}, highlightSpans(excerpt.text, excerpt.marks))
      : createElement("p.excerpt.muted", {}, row.error ?? "The model quotes no evidence."),
  );
}

export function renderSelection() {
  const selected = state.row && $(`row-${state.row.record.index}`);
  if (selected?.ariaSelected === "true") return;
  $("rows").querySelector('[aria-selected="true"]')?.setAttribute("aria-selected", "false");
  $("rows").removeAttribute("aria-activedescendant");
  if (!selected) return;
  selected.ariaSelected = "true";
  $("rows").setAttribute("aria-activedescendant", selected.id);
  // `scrollIntoView` would move the whole page of a small window too.
  const [row, list] = [selected, $("rows")].map((element) => element.getBoundingClientRect());
  $("rows").scrollTop += Math.min(0, row.top - list.top) || Math.max(0, row.bottom - list.bottom);
}

// The server sends the CSV file in parts, so that it stays responsive.
export async function downloadList() {
  if (isDownloading) return;
  isDownloading = true;
  const request = { query: getQuery(), version: state.results.version, list_name: getListName() };
  const download = `${describeSubject().replace(/[^\p{L}\p{N}]+/gu, "_")}_${request.list_name}.csv`.toLowerCase();
  const parts = [];
  try {
    for (let start = 0; start !== null; ) {
      const part = await fetchJson("api/explore/download", { ...request, start });
      parts.push(new Blob([part.content]));
      start = part.next_start;
      $("download").textContent = `Downloading ${Math.floor(100 * part.fraction)}%`;
    }
    const href = URL.createObjectURL(new Blob(parts, { type: "text/csv" }));
    createElement("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    isDownloading = false;
    $("download").textContent = "Download CSV";
  }
}

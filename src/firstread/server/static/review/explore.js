// The Explore view: loads the results for the address, and handles keys and buttons.

import { $, focusField, showMessage } from "./dom.js";
import { downloadList, renderList, renderSelection } from "./explore-list.js";
import {
  connectForm,
  getListName,
  getParameter,
  getQuery,
  hasSubject,
  navigate,
  renderForm,
  renderRun,
  state,
} from "./explore-query.js";
import { blockVerdicts, canSaveVerdict, openReport, revealReport, selectCorrectOption } from "./explore-report.js";
import { formatQuantity, isScanning, renderProgress, renderSummary } from "./explore-summary.js";
import { createToken, fetchJson } from "./http.js";
import { getReviewer, promptForReviewer } from "./reviewer.js";
import { HOLD_MILLISECONDS, PAUSE_MILLISECONDS, SLOW_TYPING_MILLISECONDS } from "./typing.js";

const REFRESH_MILLISECONDS = 500;
const TYPING_MESSAGE = "Typing was ignored. Press / to search.";
// As positions, these select the last row of a page, and the first match that the sample still needs.
const LAST_ROW = -1;
const NEXT_IN_SAMPLE = null;

// Each counts its requests, so that a superseded one is dropped. A superseded scan stops with it.
let queryNumber = 0;
let resultsNumber = 0;
// The number of the last query whose scan the page has driven to its end.
let scannedQueryNumber = 0;
let isSaving = false;
let lastCharacterTime = -Infinity;
let isTyping = false;
let writeKeyTimer = null;
// The verdict of the last character, as a promise of whether it was stored.
let lastKeyVerdict = null;

const showError = (error) => showMessage("error", error.message);

// After a newer run, the server refuses a request about the old list. This loads the new one.
async function handleRequestError(error) {
  showError(error);
  const { version } = state.run;
  await loadRun().catch(() => null);
  if (state.run.version === version) return;
  runQuery();
  showMessage("error", "A newer run has changed the output, so your last action had no effect. This is the new list.");
}

async function loadRun() {
  state.run = await fetchJson("api/explore/run", {});
  $("output").textContent = `${state.run.output_name} · ${formatQuantity(state.run.record_count, "record")}`;
  renderRun();
  renderForm();
}

// Shows the first results for the address, and then drives the server's scan until it has finished.
async function runQuery() {
  const ownNumber = ++queryNumber;
  resultsNumber++;
  document.body.ariaBusy = "true";
  state.row = null;
  blockVerdicts();
  for (const id of ["error", "status-line"]) showMessage(id, null);
  renderForm();
  $("welcome").hidden = hasSubject();
  try {
    const { since, until } = getQuery();
    if (since && until && since > until) throw new Error(`From (${since}) is after To (${until}).`);
    if (hasSubject()) await loadResults();
    else hideResults();
    if (ownNumber === queryNumber) document.body.ariaBusy = "false";
    let refreshTime = performance.now() + REFRESH_MILLISECONDS;
    while (ownNumber === queryNumber && state.results && isScanning()) {
      const progress = await fetchJson("api/explore/scan", { query: getQuery() });
      if (ownNumber !== queryNumber) return;
      renderProgress(progress);
      const isFinished = progress.scanned_count === progress.record_count;
      // Results take time in proportion to the scanned records, so an empty list is polled with backoff.
      const needsRows = !state.results.rows.length && progress.scanned_count >= 2 * state.results.scanned_count;
      if (isFinished || needsRows || performance.now() > refreshTime) {
        await loadResults();
        refreshTime = performance.now() + REFRESH_MILLISECONDS;
      }
    }
    if (ownNumber === queryNumber) scannedQueryNumber = ownNumber;
  } catch (error) {
    if (ownNumber !== queryNumber) return;
    // The previous results must not pass for those of this query.
    hideResults();
    showError(error);
    document.body.ariaBusy = "false";
  }
}

function hideResults() {
  state.results = state.row = null;
  blockVerdicts();
  $("summary").hidden = $("results").hidden = $("notice").hidden = true;
}

async function loadResults() {
  const ownNumber = ++resultsNumber;
  const page = Number(getParameter("page")) || null;
  const results = await fetchJson("api/explore/results", {
    query: getQuery(),
    reviewer: getReviewer(),
    list_name: getListName(),
    page,
    position: history.state?.position ?? undefined,
    by_patient: getParameter("count") === "patient",
  });
  if (results.version !== state.run.version) await loadRun();
  if (ownNumber !== resultsNumber) return;
  state.results = results;
  $("summary").hidden = $("results").hidden = false;
  showMessage("notice", [state.run.task.notice, ...results.notices].filter(Boolean).join(" "));
  renderSummary();
  renderList();
  renderUndo();
  // After a reload, the scan may not have reached the page or the report that was open.
  const isBehind = isScanning() && (page > results.page || history.state?.position >= results.scanned_count);
  selectRow(isBehind ? null : findRowToOpen());
}

function findRowToOpen() {
  const { rows } = state.results;
  const position = history.state?.position;
  const unsampled = getListName() === "sample" && (rows.find((row) => !row.is_sampled) ?? rows.at(-1));
  if (position === LAST_ROW) return rows.at(-1);
  return rows.find(({ record }) => record.index === position) ?? (unsampled || rows[0]);
}

function selectRow(row) {
  state.row = row ?? null;
  // Replacing the state is a navigation, which is slow. Without a position, the first row opens anyway.
  const defaultRow = getListName() === "sample" ? null : state.results.rows[0];
  const position = history.state?.position ?? defaultRow?.record.index;
  if (row && position !== row.record.index) history.replaceState({ position: row.record.index }, "");
  renderSelection();
  return openReport().catch(handleRequestError);
}

function renderUndo() {
  const verdict = state.results.last_verdict;
  $("undo").hidden = !verdict;
  $("undo-id").textContent = verdict?.id ?? "";
}

function moveSelection(offset) {
  const { rows } = state.results;
  const row = rows[rows.indexOf(state.row) + offset];
  if (row) selectRow(row).then(revealReport);
  else movePage(offset, offset < 0 ? LAST_ROW : null);
}

function movePage(offset, position = null) {
  const page = state.results.page + offset;
  if (page >= 1 && page <= state.results.page_count) navigate({ page }, position);
}

// Shows the page with the record at `position`, whichever page the address named.
function reloadAtPosition(position) {
  const url = new URL(location);
  url.searchParams.delete("page");
  history.replaceState({ position }, "", url);
  return loadResults();
}

// Runs one write at a time. A key or a click during it is dropped, and is never queued for another report.
async function runWrite(write) {
  if (isSaving) return;
  isSaving = true;
  for (const id of ["error", "status-line"]) showMessage(id, null);
  const ownNumber = queryNumber;
  await write(() => ownNumber === queryNumber).catch(handleRequestError);
  isSaving = false;
  if (ownNumber !== queryNumber) return;
  // A newer run, or the searches of other tabs, may have made the server drop the finished scan.
  if (scannedQueryNumber === ownNumber && isScanning()) runQuery();
  else openReport().catch(handleRequestError);
}

// Resolves to whether a verdict was stored.
async function saveVerdict(verdict) {
  if (isSaving || !canSaveVerdict()) return false;
  const { row, results } = state;
  const isSample = getListName() === "sample";
  const request = { query: getQuery(), version: results.version, record: row.record, reviewer: getReviewer() };
  const sampledCount = results.precision.decided_count + results.precision.undecided_count;
  const isOutOfOrder = isSample && results.first_row + results.rows.indexOf(row) > sampledCount;
  // Saving the last verdict again would make its undo seem to fail.
  const isRepeated = results.last_verdict?.position === row.record.index && $(`verdict-${verdict}`).ariaPressed === "true";
  let isStored = false;
  await runWrite(async (isCurrent) => {
    const option = verdict === "no" ? await selectCorrectOption() : null;
    if (option === undefined || !isCurrent()) return;
    blockVerdicts();
    const answer = { verdict, correct_option: option, is_sample: isSample, token: createToken() };
    if (!isRepeated || option !== null) {
      await fetchJson("api/explore/verdict", { ...request, ...answer });
      isStored = true;
    }
    if (!isCurrent()) return;
    const next = results.rows[results.rows.indexOf(row) + 1];
    if (state.row?.record.index !== row.record.index) await loadResults();
    else if (isSample) await reloadAtPosition(NEXT_IN_SAMPLE);
    else if (!next && results.page < results.page_count) movePage(1);
    else await reloadAtPosition((next ?? row).record.index);
    if (isOutOfOrder) showMessage("status-line", `${row.record.id} is saved, but counts only in order, so the sample will ask again.`);
  });
  return isStored;
}

function undoVerdict() {
  const verdict = state.results.last_verdict;
  if (!verdict) return;
  runWrite(async (isCurrent) => {
    blockVerdicts();
    await fetchJson("api/explore/undo", { event_id: verdict.event_id, reviewer: getReviewer(), token: createToken() });
    if (!isCurrent()) return;
    await reloadAtPosition(verdict.position);
    showMessage("status-line", `Undid ${verdict.id}`);
  });
}

const WRITE_KEYS = {
  y: () => saveVerdict("yes"),
  n: () => saveVerdict("no"),
  c: () => saveVerdict("unsure"),
  u: undoVerdict,
};
const LIST_KEYS = {
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  arrowdown: () => moveSelection(1),
  arrowup: () => moveSelection(-1),
  arrowright: () => movePage(1),
  arrowleft: () => movePage(-1),
};
const PAGE_KEYS = { "/": () => focusField($("finding")), "?": () => $("keys").showModal() };

// A key that writes waits briefly for a next character, so that "nodule" or "cyst" saves nothing.
function handleWriteKey(key, time) {
  const [interval, previousVerdict] = [time - lastCharacterTime, lastKeyVerdict];
  const isBound = [WRITE_KEYS, LIST_KEYS, PAGE_KEYS].some((keys) => key in keys);
  const isWithinWord = interval < (isTyping ? PAUSE_MILLISECONDS : HOLD_MILLISECONDS);
  isTyping = !isBound || (isWithinWord && (isTyping || writeKeyTimer !== null));
  if (writeKeyTimer || (isWithinWord && key in WRITE_KEYS)) showMessage("status-line", TYPING_MESSAGE);
  clearTimeout(writeKeyTimer);
  [lastCharacterTime, lastKeyVerdict, writeKeyTimer] = [time, null, null];
  if (!isBound && interval < SLOW_TYPING_MILLISECONDS) undoTypedVerdict(previousVerdict).catch(handleRequestError);
  if (isWithinWord || !(key in WRITE_KEYS) || (key !== "u" && !canSaveVerdict())) return;
  const [ownNumber, position] = [queryNumber, state.row?.record.index];
  writeKeyTimer = setTimeout(() => {
    writeKeyTimer = null;
    if (ownNumber === queryNumber && position === state.row?.record.index) lastKeyVerdict = WRITE_KEYS[key]();
  }, HOLD_MILLISECONDS);
}

// The key that gave `verdict` was the first letter of a slowly typed word.
async function undoTypedVerdict(verdict) {
  if (!(await verdict)) return;
  await loadResults();
  undoVerdict();
}

function handleKey(event) {
  const key = event.key?.toLowerCase();
  // Holding Enter would click the focused button again and again.
  if (event.repeat && key === "enter") event.preventDefault();
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.defaultPrevented || hasModifier || document.querySelector("dialog[open]")) return;
  const isInField = event.target.matches("input, select");
  // In the report, the arrow keys scroll.
  const isScrolling = event.target === $("text") && key.startsWith("arrow");
  const hasResults = state.results && document.body.ariaBusy === "false" && !isScrolling;
  if (hasResults && !isInField && !event.repeat && key?.length === 1) handleWriteKey(key, event.timeStamp);
  const actions = isInField
    ? { escape: () => (event.target.blur(), $("rows").focus()) }
    : { ...PAGE_KEYS, ...(hasResults && LIST_KEYS) };
  if (!Object.hasOwn(actions, key)) return;
  event.preventDefault();
  actions[key]();
}

function connectButtons() {
  const onClick = (id, action) => $(id).addEventListener("click", action);
  const writeButtons = { "verdict-yes": "y", "verdict-no": "n", "verdict-unsure": "c", undo: "u" };
  // `detail` counts the clicks of a double click.
  for (const [id, key] of Object.entries(writeButtons)) onClick(id, ({ detail }) => detail < 2 && WRITE_KEYS[key]());
  for (const button of $("lists").children) button.addEventListener("click", () => navigate({ list: button.dataset.list }));
  for (const button of $("units").children) {
    button.addEventListener("click", () => navigate({ count: button.dataset.unit }, state.row?.record.index));
  }
  onClick("rows", ({ target }) => {
    const position = Number(target.closest("li")?.dataset.position);
    const row = state.results.rows.find(({ record }) => record.index === position);
    if (row && document.body.ariaBusy === "false") selectRow(row).then(revealReport);
  });
  onClick("previous-page", () => movePage(-1));
  onClick("next-page", () => movePage(1));
  onClick("download", () => downloadList().catch(handleRequestError));
  onClick("show-keys", PAGE_KEYS["?"]);
  onClick("reviewer", changeReviewer);
}

async function changeReviewer() {
  showMessage("reviewer", await promptForReviewer());
  runQuery();
}

async function start() {
  await loadRun();
  connectForm();
  connectButtons();
  document.addEventListener("keydown", handleKey);
  document.addEventListener("pointerdown", () => (lastCharacterTime = -Infinity));
  for (const type of ["popstate", "querychange"]) addEventListener(type, runQuery);
  addEventListener("resize", () => state.results && renderSummary());
  runQuery();
  // The counts need no name, but the rows are recorded under it.
  if (getReviewer()) showMessage("reviewer", getReviewer());
  else await changeReviewer();
  if (!hasSubject()) $("finding").focus();
}

start().catch(showError);

// The entry point of the Follow-ups view: its query, its requests, and its keyboard and mouse events.

import { $, createBar, createElement, focusField, formatCount, setChildren, showMessage } from "./dom.js";
import { ACTIONS, openActionDialog } from "./follow-up-dialog.js";
import { createListItem, formatAction, renderRow } from "./follow-up-rendering.js";
import { NetworkError, fetchBytes, fetchJson } from "./http.js";
import { getReviewer, promptForReviewer, requireReviewer } from "./reviewer.js";

const CATEGORIES = {
  to_do: ["To do", "Every row that is open or needs review"],
  overdue: ["Overdue", "Open, and past its due date"],
  pending: ["Pending", "Open, and not yet due"],
  review: ["To review", "The model or the link is in doubt"],
  optional: ["Optional", "Conditional advice, such as 'if pain persists'"],
  done: ["Done", "Completed, replaced or cancelled by a later report"],
  closed: ["Closed", "Closed by a person"],
  dismissed: ["Dismissed", "Dismissed by a person"],
  all: ["All", "Every row"],
};
const STAGE_MESSAGES = {
  loading: "Loading the model",
  extracting: "Finding recommendations",
  waiting: "Waiting for another run on this output to finish",
  linking: "Linking later examinations",
};
const QUERY_FIELDS = ["category", "patient", "modality", "assignee", "as_of", "page"];
// The value of the option "Anyone". An empty value means no assignee, and no name has a newline.
const ANY_ASSIGNEE = "\n";
const TYPING_PAUSE_MILLISECONDS = 700;

const filters = $("filters").elements;
const state = {
  // The fields of `ListRequest` that are set.
  query: {},
  list: null,
  selectedKey: null,
  // The selected row's last index in the list, which it may have left after an action.
  selectedIndex: 0,
  // The selected row as it is shown. It is null while another one loads, so no action can start.
  view: null,
};
// A response is discarded unless it belongs to the latest request of its kind.
const requestCounts = { list: 0, row: 0 };
let runningTaskCount = 0;
let ignoresKeysUntil = 0;

const showsBothPanes = () => $("list-pane").checkVisibility() && $("row-pane").checkVisibility();
const postRowRequest = (route, body) =>
  fetchJson(`api/follow-ups/${route}`, { reviewer: getReviewer(), as_of: state.query.as_of, ...body });

async function runTask(task) {
  document.body.ariaBusy = String(++runningTaskCount > 0);
  showMessage("error", null);
  try {
    await task();
  } catch (error) {
    showMessage("error", error.message);
    $("error").scrollIntoView({ block: "nearest" });
  } finally {
    document.body.ariaBusy = String(--runningTaskCount > 0);
  }
}

// The query is in the URL's fragment, which no server or proxy receives, because it may name a patient.
function writeUrl(method = "replaceState") {
  const parameters = Object.entries({ ...state.query, row: state.selectedKey }).filter(([, value]) => value !== null);
  const fragment = String(new URLSearchParams(parameters));
  history[method](null, "", location.pathname + (fragment && `#${fragment}`));
}

function loadUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  state.query = Object.fromEntries([...parameters].filter(([name]) => QUERY_FIELDS.includes(name)));
  if (!Object.hasOwn(CATEGORIES, state.query.category)) delete state.query.category;
  if (!/^[1-9]\d{0,8}$/.test(state.query.page)) delete state.query.page;
  // A control rejects a value that is not valid for it.
  for (const name of ["patient", "modality", "as_of"]) {
    filters[name].value = state.query[name] ?? "";
    if (!filters[name].value) delete state.query[name];
  }
  $("dialog").close();
  return loadQuery(parameters.get("row"));
}

// A null value removes its field.
function changeQuery(changes, historyMethod = "pushState") {
  const fields = Object.entries({ ...state.query, page: null, ...changes });
  state.query = Object.fromEntries(fields.filter(([, value]) => value !== null));
  writeUrl(historyMethod);
  return loadQuery(null);
}

async function loadQuery(rowKey) {
  await selectRow(null);
  if (!(await loadList())) return;
  $("rows").scrollTop = state.selectedIndex = 0;
  await selectRow(rowKey ?? (showsBothPanes() ? state.list.rows[0]?.key : null) ?? null);
}

// Resolves to false if a later request has replaced this one.
async function loadList() {
  const requestNumber = ++requestCounts.list;
  for (;;) {
    const list = await fetchJson("api/follow-ups/list", state.query).catch((error) => {
      // The rows of an earlier query must not pass for the result of this one.
      if (requestNumber === requestCounts.list) $("worklist").hidden = $("progress").hidden = true;
      throw new Error(`${error.message} Reload the page to try again.`);
    });
    if (requestNumber !== requestCounts.list) return false;
    showMessage("notice", list.notices.join(" "));
    $("progress").hidden = !list.progress;
    $("worklist").hidden = Boolean(list.progress);
    if (!list.progress) {
      state.list = list;
      renderList();
      return true;
    }
    const { stage, completed_count: completed, total_count: total } = list.progress;
    $("progress-stage").textContent = STAGE_MESSAGES[stage];
    const counts = createElement("p", {}, `${formatCount(completed)} of ${formatCount(total)} reports`);
    setChildren($("progress-bar"), createBar(completed / (total || 1)), total > 0 && counts);
  }
}

function renderList() {
  const { as_of, counts, assignees, page, page_size, rows } = state.list;
  const { category = "to_do", assignee } = state.query;
  for (const button of $("categories").children) {
    button.ariaPressed = String(button.value === category);
    button.lastChild.textContent = formatCount(counts[button.value]);
  }
  const createOption = (value, text = value) => createElement("option", { value }, text);
  const names = [...new Set([...assignees, assignee].filter(Boolean))];
  const options = [createOption(ANY_ASSIGNEE, "Anyone"), createOption("", "Not assigned")];
  setChildren(filters.assignee, options, names.map((name) => createOption(name)));
  setChildren($("assignees"), assignees.map((name) => createOption(name)));
  filters.assignee.value = assignee ?? ANY_ASSIGNEE;
  if (document.activeElement !== filters.as_of) filters.as_of.value = as_of;

  setChildren($("rows"), rows.map((row) => createListItem(row, as_of, () => runTask(() => openRow(row.key)))));
  markSelectedRow();
  const [start, total] = [(page - 1) * page_size, counts[category]];
  const isFiltered = counts.all > 0 || Object.keys(state.query).length > 0;
  const emptyMessage = isFiltered ? "No row matches these filters." : "No report recommends follow-up imaging.";
  showMessage("empty", rows.length ? null : emptyMessage);
  const range = `${formatCount(start + 1)} to ${formatCount(start + rows.length)} of ${formatCount(total)}`;
  $("range").textContent = total ? range : "No rows";
  $("previous-page").disabled = page === 1;
  $("next-page").disabled = start + page_size >= total;
}

function markSelectedRow() {
  for (const [index, button] of $("rows").querySelectorAll("button").entries()) {
    button.ariaCurrent = String(button.dataset.key === state.selectedKey);
    if (button.dataset.key === state.selectedKey) state.selectedIndex = index;
  }
}

async function selectRow(key) {
  const requestNumber = ++requestCounts.row;
  Object.assign(state, { selectedKey: key, view: null });
  markSelectedRow();
  writeUrl();
  $("row").inert = true;
  $("saved").textContent = "";
  let view = null;
  try {
    if (key) view = await postRowRequest("row", { key });
  } finally {
    if (requestNumber === requestCounts.row) showView(view);
  }
}

function showView(view) {
  state.view = view;
  $("row").hidden = $("row").inert = !view;
  $("placeholder").hidden = Boolean(view);
  if (!view) return;
  renderRow(view, state.list.as_of, ({ reference }) => postRowRequest("report", { key: view.row.key, reference }));
  const buttons = view.allowed_kinds.map((kind) => {
    const { key, name } = ACTIONS[kind];
    const shortcut = createElement("kbd", { "aria-hidden": "true" }, key.toUpperCase());
    const text = kind === "assign" && view.row.assignee ? "Reassign" : name;
    return createElement("button", { "aria-keyshortcuts": key, click: () => startAction(kind) }, shortcut, text);
  });
  setChildren($("actions"), buttons);
  $("row-body").scrollTop = 0;
}

async function openRow(key) {
  // After a newer run, the server must compute the list again before it can return a row.
  await selectRow(key).catch(async () => (await loadList()) && selectRow(key));
  if (showsBothPanes()) {
    $("row-body").querySelector(".text mark.current")?.scrollIntoView({ block: "nearest" });
    $("rows").querySelector("[aria-current=true]")?.focus();
  } else {
    $("row-pane").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
}

async function closeRow() {
  await selectRow(null);
  $("rows").querySelectorAll("button")[state.selectedIndex]?.focus();
}

function moveSelection(offset) {
  const { rows } = state.list;
  // If the selected row has left the list, the next one now has its index.
  const isListed = rows[state.selectedIndex]?.key === state.selectedKey;
  const row = rows[state.selectedIndex + (isListed ? offset : Math.min(offset, 0))];
  return row && openRow(row.key);
}

function movePage(offset) {
  const button = $(offset > 0 ? "next-page" : "previous-page");
  if (button.disabled) return;
  scrollTo(0, 0);
  return changeQuery({ page: state.list.page + offset });
}

// Returns whether the action's dialog was opened.
function startAction(kind) {
  const isAllowed = Boolean(state.view?.allowed_kinds.includes(kind)) && $("row").checkVisibility();
  if (isAllowed) openActionDialog(kind, state.view, saveAction);
  return isAllowed;
}

// The row stays open after its action, even if it leaves the list, so a repeated key or click cannot reach another.
async function saveAction(request) {
  let view;
  try {
    view = await postRowRequest("act", request);
  } catch (error) {
    if (error instanceof NetworkError) throw new Error(`${error.message} Restart firstread review, and try again.`);
    const current = await postRowRequest("row", { key: request.key }).catch(() => null);
    if (current?.version === request.version) throw error;
    $("dialog").close();
    await runTask(async () => {
      await loadQuery(request.key).catch(() => null);
      throw error;
    });
    return false;
  }
  if (request.key === state.selectedKey) {
    $("dialog").close();
    showView(view);
    $("saved").textContent = `Saved: ${formatAction(view.history.at(-1))}.`;
    $("row-pane").focus({ preventScroll: true });
  }
  runTask(loadList);
  return true;
}

async function downloadRows() {
  const button = $("download");
  const text = button.textContent;
  Object.assign(button, { disabled: true, textContent: "Preparing the file" });
  try {
    const download = `follow-ups-${state.list.as_of}.csv`;
    const href = URL.createObjectURL(new Blob([await fetchBytes("api/follow-ups/download", JSON.stringify(state.query))]));
    createElement("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    Object.assign(button, { disabled: false, textContent: text });
  }
}

const NAVIGATION_KEYS = {
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  "]": () => movePage(1),
  "[": () => movePage(-1),
  "/": () => focusField(filters.patient),
  escape: closeRow,
};

function handleKey(event) {
  const { target, timeStamp } = event;
  // A held Enter would submit the dialog that it has just opened.
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  const hasModifier = (event.ctrlKey || event.metaKey || event.altKey) && !event.getModifierState("AltGraph");
  if (hasModifier || $("worklist").hidden || target.matches("input, select")) return;
  if (document.querySelector("dialog[open]")) return;
  // After an action's key is refused, the reason that the user goes on to type must not run as shortcuts.
  if (timeStamp < ignoresKeysUntil) {
    ignoresKeysUntil = timeStamp + TYPING_PAUSE_MILLISECONDS;
    if (event.key !== "Tab") event.preventDefault();
    return;
  }
  const arrowKey = target.closest("#rows") && { ArrowDown: "j", ArrowUp: "k" }[event.key];
  const key = arrowKey || event.key.toLowerCase();
  const kind = Object.keys(ACTIONS).find((name) => ACTIONS[name].key === key);
  if (!kind && !NAVIGATION_KEYS[key]) {
    // A letter that is no shortcut starts a word, whose other letters must not start an action.
    if (/^\p{L}$/u.test(key)) ignoresKeysUntil = timeStamp + TYPING_PAUSE_MILLISECONDS;
    return;
  }
  event.preventDefault();
  if (!kind) runTask(NAVIGATION_KEYS[key]);
  else if (!event.repeat && !startAction(kind)) ignoresKeysUntil = timeStamp + TYPING_PAUSE_MILLISECONDS;
}

function handleFilterInput({ target: { name, value, validity } }) {
  if (!validity.valid) return;
  const isUnset = value === (name === "assignee" ? ANY_ASSIGNEE : "");
  const isTyped = name === "patient" || name === "as_of";
  runTask(() => changeQuery({ [name]: isUnset ? null : value }, isTyped ? "replaceState" : "pushState"));
}

function addEventListeners() {
  const clickTasks = {
    "previous-page": () => movePage(-1),
    "next-page": () => movePage(1),
    download: downloadRows,
    back: closeRow,
    reviewer: async () => showMessage("reviewer", await promptForReviewer()),
  };
  for (const [id, task] of Object.entries(clickTasks)) $(id).addEventListener("click", () => runTask(task));
  for (const [value, [name, title]] of Object.entries(CATEGORIES)) {
    const click = () => runTask(() => changeQuery({ category: value }));
    $("categories").append(createElement("button", { value, title, click }, name, " ", createElement("b")));
  }
  $("filters").addEventListener("input", handleFilterInput);
  $("filters").addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("keydown", handleKey);
  window.addEventListener("popstate", () => runTask(loadUrl));
}

addEventListeners();
runTask(async () => {
  showMessage("reviewer", await requireReviewer());
  await loadUrl();
});

// The entry point: runs actions in order, renders the page, and maps mouse events to actions.

import { ANSWER_ACTIONS, MODES, PAGE_ACTIONS, checkAction } from "./actions.js";
import {
  $,
  createElement,
  focusField,
  formatCount,
  formatName,
  setChildren,
  showMessage,
} from "./dom.js";
import {
  addPendingActions,
  cancelQueuedActions,
  delayAnswers,
  hasPendingActions,
  isCancelled,
  isEarlyAnswer,
  reportIgnoredInput,
} from "./guard.js";
import { fetchJson } from "./http.js";
import { addKeyListeners, hasHeldKeys, isTextField, startDiscardingText } from "./keyboard.js";
import { renderQuestions } from "./questions.js";
import { cycleWindow, moveSlice, rememberSelection, renderRecord, showSlice } from "./record.js";
import { requireReviewer } from "./reviewer.js";
import {
  getCaseKey,
  getQuestionSpec,
  getRecord,
  isBlindMode,
  listQuestions,
  state,
} from "./session.js";

const EMPTY_MESSAGES = {
  queue: "Nothing is left to review.",
  sample: "Every record is labelled.",
  audit: "No accepted answer is left to audit. An uncalibrated model accepts none.",
  second: "No other reader has labelled anything that you have not.",
};
const MULTI_CLICK_ACTIONS = ["openNextCase", "openPreviousCase"];
// The open record is kept out of the URL, because a proxy may log URLs.
const POSITION_STORAGE_KEY = "review position";

let actionQueue = Promise.resolve();
let renderedCaseKey = null;
// The last action was an answer that completed its case and opened the next one.
let hasAdvanced = false;

// Actions run in order, so a reviewer can type ahead within a record. `input` is as in guard.js.
function dispatchAction(name, argument, input = { startTime: performance.now() }) {
  if (state.isRetrying) return reportIgnoredInput("That input was ignored: no connection.");
  addPendingActions(1);
  actionQueue = actionQueue
    .then(() => acceptInput(name, input) && runAction(name, argument, input))
    .catch(showError)
    .finally(() => addPendingActions(-1));
}

function acceptInput(name, input) {
  let message = null;
  if (input.isRepeatedClick && !MULTI_CLICK_ACTIONS.includes(name)) {
    message = "The second click of a double click was ignored.";
  } else if (isCancelled(input)) {
    message = "The input that you entered ahead was not saved.";
  } else if (name in ANSWER_ACTIONS && isEarlyAnswer(input)) {
    message = "That answer was not saved: the page had only just changed. Enter it again.";
  } else if (name === "openNextCase" && hasAdvanced && isEarlyAnswer(input)) {
    message = "Next was ignored: your answer had already opened the next case.";
  }
  if (message && name in ANSWER_ACTIONS) delayAnswers(input.startTime);
  reportIgnoredInput(message);
  return !message;
}

async function runAction(name, argument, input) {
  // The field may be about to be replaced, together with its record.
  $("value-input")?.toggleAttribute("readonly", true);
  let hasFailed = false;
  try {
    showMessage("error", null);
    checkAction(name);
    await (ANSWER_ACTIONS[name] ?? PAGE_ACTIONS[name])(argument);
    input.isSaved = name in ANSWER_ACTIONS;
  } catch (error) {
    hasFailed = true;
    cancelQueuedActions();
    showError(error);
  }
  if (!state.view) return;
  const field = isTextField(document.activeElement) && document.activeElement;
  hasAdvanced = name in ANSWER_ACTIONS && getCaseKey() !== renderedCaseKey;
  renderPage();
  if (hasFailed && state.draft) {
    if (name === "submitText") focusField($("value-input"));
    else $("value-input")?.focus();
  } else if (field && !field.offsetParent) startDiscardingText();
}

function showError(error) {
  showMessage("error", error.message);
}

function renderPage() {
  const isNewCase = getCaseKey() !== renderedCaseKey;
  renderedCaseKey = getCaseKey();
  renderHeader();
  savePosition();
  showMessage("empty", state.view.case ? null : EMPTY_MESSAGES[state.context.mode]);
  $("case").hidden = !state.view.case;
  if (state.view.case) {
    const allowsNo = ({ name }) => !["choice", "score"].includes(getQuestionSpec(name).type);
    $("submit-remaining").hidden = !listQuestions().some(allowsNo);
    renderRecord();
    renderQuestions(isNewCase);
  }
  if (isNewCase) delayAnswers();
}

function renderHeader() {
  const { context, run, view } = state;
  for (const button of $("modes").children) {
    button.ariaPressed = button.dataset.argument === context.mode;
  }
  renderQuestionFilter();
  $("progress").textContent = ["sample", "audit"].includes(context.mode)
    ? `${formatCount(view.completed_count)} done`
    : `${formatCount(view.pending_count)} left`;
  renderOutputStatus();
  $("reviewer").textContent = context.reviewer;
  showMessage("notice", run.task.notice);
}

// Replacing the options would interrupt the list's search by typing, so they are updated in place.
function renderQuestionFilter() {
  const names = state.run.task.questions.map(({ name }) => name);
  const getOptions = () => [...$("filter").options].slice(1);
  if (String(getOptions().map(({ value }) => value)) !== String(names)) {
    const options = names.map((value) => createElement("option", { value }));
    setChildren($("filter"), $("filter").options[0], options);
  }
  getOptions().forEach((option, index) => {
    const count = formatCount(state.view.pending_counts_by_question[index]);
    option.text = formatName(option.value) + (isBlindMode() ? "" : ` (${count})`);
  });
  $("filter").value = state.context.question ?? "";
}

function renderOutputStatus() {
  $("write").textContent = state.view.is_output_current ? "Output up to date" : "Update the output";
  $("write").disabled = state.view.is_output_current;
}

// The output file may have been deleted or edited while another window was in front.
async function refreshOutputStatus() {
  const { view } = state;
  const status = await fetchJson("api/output", {}).catch(() => null);
  if (!status || !view || view !== state.view || hasPendingActions()) return;
  Object.assign(view, status);
  renderOutputStatus();
}

function savePosition() {
  const { context, history: records } = state;
  const position = { context, record: getRecord(), history: records.slice(-100) };
  sessionStorage.setItem(POSITION_STORAGE_KEY, JSON.stringify(position));
  const parameters = new URLSearchParams();
  if (isBlindMode()) parameters.set("mode", context.mode);
  if (context.question) parameters.set("question", context.question);
  const search = String(parameters) && `?${parameters}`;
  if (search !== location.search) history.replaceState(null, "", location.pathname + search);
}

// Sets the context from the URL or, if that has no query, from the tab's last position.
// Returns the destination to open.
function restorePosition(reviewer) {
  const saved = JSON.parse(sessionStorage.getItem(POSITION_STORAGE_KEY));
  const parameters = Object.fromEntries(new URLSearchParams(location.search));
  const { id, mode, question } = location.search ? parameters : (saved?.context ?? {});
  state.context = {
    reviewer,
    mode: MODES.includes(mode) ? mode : "queue",
    question: getQuestionSpec(question)?.name ?? null,
  };
  if (id !== undefined) return { id };
  if (JSON.stringify(saved?.context) !== JSON.stringify(state.context)) return {};
  state.history = saved.history;
  return { target: saved.record };
}

function addClickListeners() {
  // A click has the time of its release, but its press may have begun on another record.
  let pressTime = null;
  document.addEventListener("pointerdown", ({ timeStamp }) => (pressTime = timeStamp));
  document.addEventListener("keydown", ({ key, repeat, target, timeStamp }) => {
    if (key === " " && !repeat && target.matches("button")) pressTime = timeStamp;
    else if (key === "Enter") pressTime = null;
  });
  document.addEventListener("click", ({ target, detail, timeStamp }) => {
    const input = { startTime: pressTime ?? timeStamp, isRepeatedClick: detail > 1 };
    pressTime = null;
    const { action, argument } = target.closest("[data-action]")?.dataset ?? {};
    // After a mouse click, Space must open the next case instead of activating the button again.
    if (detail) target.closest("button")?.blur();
    if (action) dispatchAction(action, argument, input);
  });
}

function addFilterListeners() {
  // Typing changes the list at the first letter. It keeps the focus, or the rest would be shortcuts.
  let isTyping = false;
  $("filter").addEventListener("keydown", () => (isTyping = true));
  $("filter").addEventListener("blur", () => {
    if (isTyping) showMessage("status", null);
    isTyping = false;
  });
  $("filter").addEventListener("pointerdown", () => (isTyping = false));
  $("filter").addEventListener("change", ({ target }) => {
    dispatchAction("setQuestionFilter", target.value);
    if (isTyping) showMessage("status", "Press Enter to return to the questions.");
    else target.blur();
  });
}

function addEventListeners() {
  addKeyListeners({ dispatchAction, waitForActions: () => actionQueue, showError });
  addClickListeners();
  addFilterListeners();
  document.addEventListener("selectionchange", rememberSelection);
  window.addEventListener("focus", refreshOutputStatus);
  window.addEventListener("beforeunload", (event) => {
    if (state.draft || state.isSaving || hasHeldKeys()) event.preventDefault();
  });
  $("slice").addEventListener("input", ({ target }) => {
    showSlice(Number(target.value)).catch(showError);
  });
  $("image").addEventListener("wheel", ({ deltaY }) => {
    moveSlice(Math.sign(deltaY)).catch(showError);
  });
  $("window").addEventListener("click", () => cycleWindow().catch(showError));
  $("dialog-close").addEventListener("click", () => $("dialog").close());
}

try {
  state.run = await fetchJson("api/run", {});
  const destination = restorePosition(await requireReviewer());
  addEventListeners();
  dispatchAction("openFirstCase", destination);
} catch (error) {
  showError(error);
}

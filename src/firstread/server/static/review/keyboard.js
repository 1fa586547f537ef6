// Maps keys to actions. Text that is meant for a field never runs as shortcuts.
//
// An input is as in guard.js, with `key`, `repeat` and `shiftKey`. One that was held also has a
// `role`, which is "shortcut" or "text".

import { $, focusField } from "./dom.js";
import {
  addPendingActions,
  delayAnswers,
  hasPendingActions,
  isCancelled,
  isEarlyAnswer,
  reportIgnoredInput,
} from "./guard.js";
import { cycleWindow, moveSlice, rememberSelection, scrollRecord } from "./record.js";
import { getQuestionSpec, state } from "./session.js";
import { HOLD_MILLISECONDS, PAUSE_MILLISECONDS, SLOW_TYPING_MILLISECONDS } from "./typing.js";

const ACTION_KEYS = {
  y: "submitYes",
  n: "submitNo",
  c: "submitUnsure",
  a: "acceptPrediction",
  s: "submitSelection",
  r: "submitRemainingAsNo",
  u: "undoLastAnswer",
  " ": "openNextCase",
  arrowright: "openNextCase",
  p: "openPreviousCase",
  arrowleft: "openPreviousCase",
  j: "selectNextQuestion",
  arrowdown: "selectNextQuestion",
  k: "selectPreviousQuestion",
  arrowup: "selectPreviousQuestion",
  m: "switchMode",
  q: "showQualityReport",
  "?": "showKeyHelp",
};
// Auto-repeat of any other key would annotate or skip several cases.
const REPEATABLE_ACTIONS = ["selectNextQuestion", "selectPreviousQuestion"];
const INPUT_KEYS = { e: "value-input", f: "find-question", "/": "find-id" };
const INPUT_ACTIONS = {
  "value-input": "submitText",
  "find-question": "findQuestion",
  "find-id": "openCaseById",
};
const VIEWER_KEYS = {
  "]": () => moveSlice(1),
  "[": () => moveSlice(-1),
  w: cycleWindow,
  pagedown: () => scrollRecord(1),
  pageup: () => scrollRecord(-1),
};
// These letters only move the selection or the focus, so they are not held.
const IMMEDIATE_KEYS = ["e", "f", "j", "k"];
// The quick successions of keys that run as shortcuts, because no word is spelled so. Any other is
// text, even if each of its letters is a shortcut, as in "any" and "scan".
const ANSWERS = "(?:aa|[yn1-9][yn1-9jk])[ayn1-9jk]*";
const SHORTCUT_SEQUENCE = new RegExp(`^(?:(.)\\1*|${ANSWERS}r?|[yn1-9]r) ?$`);
// Shortcuts, and then a key that may start a field's text. "yes" and "new" must not match.
const SHORTCUTS_BEFORE_FIELD = new RegExp(`^(?:${ANSWERS}[ef]|yf|[1-9][ef]|[yn]+[1-9])$`);
const EDITING_KEYS = ["Backspace", "Dead"];
const MODIFIER_KEYS = ["Shift", "CapsLock", "AltGraph"];

// The keys that follow one whose effect is not decided yet. Otherwise null.
let bufferedKeys = null;
// The inputs that may be shortcuts, or the start of a word.
let heldInputs = [];
let holdTimer = null;
// The shortcuts that ran one by one, and that may yet prove to be a slowly typed word.
let slowInputs = [];
// The field that was being typed into does not exist.
let isDiscardingText = false;
// When a letter last ran as a shortcut.
let letterShortcutTime = -Infinity;
// When the last key of a text that is being typed outside any field went down.
let strayTextTime = -Infinity;
let handlers;

export const isTextField = (element) => element.matches("input:not([type=range])");
export const hasHeldKeys = () => heldInputs.length > 0;
const isLetter = (key) => /^\p{L}$/u.test(key);
const isDigit = (key) => /^\d$/.test(key);
const isShortcut = (key) =>
  [ACTION_KEYS, INPUT_KEYS, VIEWER_KEYS].some((keys) => key.toLowerCase() in keys);

// `waitForActions` resolves when every action that was dispatched so far has finished.
export function addKeyListeners({ dispatchAction, waitForActions, showError }) {
  handlers = { dispatchAction, waitForActions, showError };
  document.addEventListener("keydown", handleKeyEvent);
  document.addEventListener("pointerdown", () => {
    releaseHeldKeys("shortcut");
    slowInputs = [];
    strayTextTime = -Infinity;
    if (isDiscardingText) stopDiscardingText();
  });
}

export function startDiscardingText() {
  isDiscardingText = true;
  reportIgnoredInput("That field is not on the screen. Keys are ignored until Enter or Esc.");
}

function stopDiscardingText() {
  isDiscardingText = false;
  reportIgnoredInput("That field was not on the screen, so what you typed was ignored.");
  delayAnswers();
}

function handleKeyEvent(event) {
  const { key, repeat, shiftKey, timeStamp } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.isComposing || (hasModifier && !event.getModifierState("AltGraph"))) return;
  // A browser clicks the focused button on each auto-repeat of Enter.
  if (repeat && key === "Enter") return event.preventDefault();
  if (MODIFIER_KEYS.includes(key) || document.querySelector("dialog[open]")) return;
  if (handleKey({ key, repeat, shiftKey, startTime: timeStamp })) event.preventDefault();
}

// Returns true if the key was consumed, and false if the browser should handle it.
function handleKey(input) {
  const target = document.activeElement;
  const isTerminator = ["Enter", "Escape"].includes(input.key);
  if (bufferedKeys) bufferedKeys.push(input);
  else if (hasHeldKeys()) return handleKeyAfterHeld(input);
  else if (isDiscardingText) {
    if (!isTerminator) return input.key.length === 1;
    stopDiscardingText();
  } else if (isTextField(target) || target.matches("select")) {
    letterShortcutTime = -Infinity;
    slowInputs = [];
    // Tab submits a search, or the answer that follows would reach the previous selection.
    const isSearchTab = input.key === "Tab" && target.type === "search" && target.value.trim();
    if (!isTerminator && !isSearchTab) return false;
    leaveField(target, input);
  } else if (input.startTime - strayTextTime < PAUSE_MILLISECONDS) {
    if (input.key.length > 1 && !isTerminator) return handleShortcut(target, input);
    strayTextTime = isTerminator ? -Infinity : input.startTime;
  } else if (mayStartValue(input)) handleCharacter(input);
  else if (mustHold(input)) holdKey(input);
  else return handleShortcut(target, input);
  return true;
}

const mayStartValue = ({ key, role, shiftKey }) =>
  role === "text" || (key.length === 1 && (!isShortcut(key) || (shiftKey && isLetter(key))));
const mustHold = ({ key, repeat, role }) =>
  !role && !repeat && (isLetter(key) || isDigit(key)) && !IMMEDIATE_KEYS.includes(key.toLowerCase());

function holdKey(input) {
  if (!hasHeldKeys()) addPendingActions(1);
  heldInputs.push(input);
  clearTimeout(holdTimer);
  const delay = input.startTime + HOLD_MILLISECONDS - performance.now();
  holdTimer = setTimeout(() => releaseHeldKeys("shortcut"), delay);
}

function handleKeyAfterHeld(input) {
  if (input.repeat) return true;
  const text = [...heldInputs, input].map(({ key }) => key.toLowerCase()).join("");
  const isTyped = input.key.length === 1 || EDITING_KEYS.includes(input.key);
  const isAdjacent = input.startTime - heldInputs.at(-1).startTime < HOLD_MILLISECONDS;
  if (!isTyped || !isAdjacent || SHORTCUTS_BEFORE_FIELD.test(text)) {
    releaseHeldKeys("shortcut");
    // A quick succession of shortcuts is deliberate.
    if (isAdjacent) slowInputs = [];
    return handleKey(input);
  }
  holdKey(input);
  if (!SHORTCUT_SEQUENCE.test(text)) releaseHeldKeys("text");
  return true;
}

function releaseHeldKeys(role) {
  if (!hasHeldKeys()) return;
  const inputs = heldInputs.map((input) => ({ ...input, role }));
  heldInputs = [];
  clearTimeout(holdTimer);
  addPendingActions(-1);
  if (role === "shortcut") slowInputs = inputs.length > 1 ? [] : [...listSlowInputs(inputs[0]), inputs[0]];
  replayKeys(inputs);
}

// Returns the shortcuts that belong to the same word as `input`, if that is text.
function listSlowInputs({ startTime }) {
  return startTime - slowInputs.at(-1)?.startTime < SLOW_TYPING_MILLISECONDS ? slowInputs : [];
}

// Undoes the answers that the letters before `input` saved, now that it shows them to be text.
function undoSlowWord(input) {
  const inputs = listSlowInputs(input).filter(({ isSaved }) => isSaved);
  slowInputs = [];
  if (inputs.length) handlers.dispatchAction("undoTypedAnswers", inputs.length);
}

function handleShortcut(target, input) {
  const key = input.key.toLowerCase();
  if (target.matches("button") && key === " ") return false;
  if (target.matches("input") && key.startsWith("arrow")) return false;
  if (key === "escape") reportIgnoredInput(null);
  if (isLetter(key)) letterShortcutTime = input.startTime;
  if (key in INPUT_KEYS) startTyping(INPUT_KEYS[key], input);
  else if (key in VIEWER_KEYS) VIEWER_KEYS[key]().catch(handlers.showError);
  else if (!(key in ACTION_KEYS)) return false;
  else if (!input.repeat || REPEATABLE_ACTIONS.includes(ACTION_KEYS[key])) {
    handlers.dispatchAction(ACTION_KEYS[key], undefined, input);
  }
  return true;
}

// On a question that takes a value, the character starts that value. Otherwise ".5 cm" would lose its
// point, and "CT" would answer "cannot tell".
async function handleCharacter(input) {
  if (input.repeat) return;
  const { key, role, shiftKey, startTime } = input;
  const followsShortcut = startTime - letterShortcutTime < PAUSE_MILLISECONDS;
  const isWithinWord = isLetter(key) && !shiftKey && followsShortcut;
  await replayAfterActions(() => {
    const takesValue = getQuestionSpec(state.selectedName)?.options.length === 0;
    if (takesValue && !isWithinWord) startValue(input);
    else if (role === "text" || (isLetter(key) && !isShortcut(key))) ignoreStrayText(input, followsShortcut);
    else if (mustHold(input)) holdKey(input);
    else if (isDigit(key)) handlers.dispatchAction("submitDigit", Number(key), input);
    else if (isShortcut(key)) handleShortcut(document.activeElement, input);
  });
}

function startValue(input) {
  if (!focusTextField("value-input", input)) return;
  // The character continues a draft whose field has lost the focus.
  $("value-input").setSelectionRange(state.draft.length, state.draft.length);
  editField($("value-input"), input.key);
}

// The letter is part of a word, or a mistyped answer that would shift the answers after it.
function ignoreStrayText(input, followsShortcut) {
  strayTextTime = input.startTime;
  const subject = input.role === "text" ? "That is a word, and" : `"${input.key}" is`;
  const warning = followsShortcut ? " The letters before it ran as shortcuts." : "";
  reportIgnoredInput(
    `${subject} not a shortcut, so the keys from there on were ignored.${warning} ` +
      "Press E to type a value, or F to find a question.",
  );
  undoSlowWord(input);
}

const startTyping = (id, input) => replayAfterActions(() => focusTextField(id, input));

// Runs `callback` once the page is current.
const replayAfterActions = (callback) =>
  hasPendingActions() ? replayAfter(handlers.waitForActions(), callback) : callback();

// Awaits `promise`, runs `callback`, and replays the keys that were pressed meanwhile.
async function replayAfter(promise, callback) {
  bufferedKeys = [];
  await promise;
  const inputs = bufferedKeys;
  bufferedKeys = null;
  callback();
  replayKeys(inputs);
}

function replayKeys(inputs) {
  for (const input of inputs) {
    if (!handleKey(input) && isTextField(document.activeElement)) {
      editField(document.activeElement, input.key);
    }
  }
}

function focusTextField(id, input) {
  const isStale = isCancelled(input) || (id === "value-input" && isEarlyAnswer(input));
  const isAvailable = !isStale && $(id)?.offsetParent;
  if (isAvailable) {
    // The event for a new selection may still be queued, and the field's focus would drop it.
    rememberSelection();
    focusField($(id));
  } else {
    startDiscardingText();
    undoSlowWord(input);
  }
  return isAvailable;
}

function editField(field, key) {
  if (key === "Backspace") field.value = field.value.slice(0, -1);
  else if (key.length === 1) field.setRangeText(key, field.selectionStart, field.selectionEnd, "end");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

function leaveField(field, input) {
  const [text, isSubmitted] = [field.value.trim(), input.key !== "Escape"];
  field.blur();
  if (field.matches("select")) return;
  if (field.id !== "value-input") field.value = "";
  else if (!isSubmitted) handlers.dispatchAction("discardDraft", undefined, input);
  if (isSubmitted && text) handlers.dispatchAction(INPUT_ACTIONS[field.id], text, input);
}

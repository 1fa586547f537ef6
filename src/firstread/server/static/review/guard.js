// Decides whether an input can be a response to what is on the screen, and reports one that is not.
//
// An input is {startTime, isRepeatedClick}. `startTime` is when its key or button went down, on the
// clock of `performance.now()`. It gets `isSaved` once it has saved an answer.

import { showMessage } from "./dom.js";

// Nobody reads a record and answers in less time.
const REACTION_MILLISECONDS = 300;

let earliestAnswerTime = 0;
let earliestActionTime = 0;
let pendingActionCount = 0;
let busyTimer = null;

export const hasPendingActions = () => pendingActionCount > 0;
export const isEarlyAnswer = (input) => input.startTime < earliestAnswerTime;
export const isCancelled = (input) => input.startTime < earliestActionTime;

export function addPendingActions(count) {
  pendingActionCount += count;
  updateBusyState();
}

// Call this when the target of an answer changes. A burst of keys that continues past the change
// extends the delay, so that none of it is accepted.
export function delayAnswers(time = performance.now()) {
  earliestAnswerTime = Math.max(earliestAnswerTime, time + REACTION_MILLISECONDS);
  updateBusyState();
}

// Call this after an outcome that the queued inputs did not anticipate, such as an error.
export function cancelQueuedActions() {
  earliestActionTime = performance.now();
  delayAnswers();
}

// An empty `message` hides the notice.
export const reportIgnoredInput = (message) => showMessage("ignored", message);

function updateBusyState() {
  const delay = earliestAnswerTime - performance.now();
  document.body.ariaBusy = String(hasPendingActions() || delay > 0);
  clearTimeout(busyTimer);
  if (delay > 0) busyTimer = setTimeout(updateBusyState, delay);
}

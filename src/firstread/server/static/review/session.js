// The page's state, and the API requests that change it.

import { showMessage } from "./dom.js";
import { cancelQueuedActions } from "./guard.js";
import { NetworkError, createToken, fetchJson } from "./http.js";

const RETRY_MILLISECONDS = 500;

export const state = {
  run: null,
  context: { reviewer: "", mode: "queue", question: null },
  view: null,
  // The questions that were pending when the case loaded. Their order is fixed while it is shown.
  pinnedNames: [],
  selectedName: null,
  history: [],
  isRetrying: false,
  isSaving: false,
  // The text that is typed for the selected question, until it is saved or discarded.
  draft: "",
};

export const getRecord = () => state.view?.case?.record;
export const getCaseKey = () => JSON.stringify([getRecord(), state.context]);
export const isBlindMode = () => state.context.mode !== "queue";

// A question has a specification in the task, and a state in the current case.
export const getQuestionSpec = (name) => state.run.task.questions.find((q) => q.name === name);
export const getQuestion = (name) => state.view?.case?.questions.find((q) => q.name === name);

// Returns whether `question` is pending and passes the question filter.
export function needsAnswer(question) {
  return question.is_pending && [null, question.name].includes(state.context.question);
}

// Returns whether `answer`, a prediction or an annotation, is a yes, an option or a value.
export function isPositive(name, answer) {
  if (!answer) return false;
  return getQuestionSpec(name).type === "noul" ? answer.option_index === 1 : !answer.is_absent;
}

// Returns the current case's questions in display order.
export function listQuestions() {
  const questions = state.view?.case?.questions ?? [];
  const others = questions.filter(({ name }) => !state.pinnedNames.includes(name));
  others.sort((a, b) => isPositive(b.name, b.prediction) - isPositive(a.name, a.prediction));
  return [...state.pinnedNames.map(getQuestion).filter(Boolean), ...others];
}

// `destination` is {target}, {id, after}, {after} or {after, is_backward}, as in `NavigateRequest`.
export async function navigateToCase(destination = {}) {
  const previous = getRecord();
  loadView(await requestView("navigate", destination));
  const isForward = !destination.target && !destination.is_backward;
  if (previous && isForward && previous.index !== getRecord()?.index) state.history.push(previous);
}

// Resolves to the response. If the answers completed the case, `has_advanced` is true and the next
// case is loaded.
export async function saveAnnotations(answers) {
  const record = getRecord();
  const view = await requestView("annotate", {
    token: createToken(),
    record,
    answers: answers.map((answer) => {
      const { question_hash, definition } = getQuestionSpec(answer.question);
      const resolves_dispute = getQuestion(answer.question).reason === "disputed";
      return { question_hash, definition, resolves_dispute, ...answer };
    }),
    should_advance: listQuestions().some(needsAnswer),
  });
  state.draft = "";
  if (view.has_advanced) {
    loadView(view);
    state.history.push(record);
  } else state.view = view;
  return view;
}

// Resolves to the undone record's id and question names.
export async function undoAnnotations() {
  const view = await requestView("undo", { token: createToken() });
  loadView(view);
  state.selectedName = view.undone.questions.find(getQuestion) ?? state.selectedName;
  return view.undone;
}

function loadView(view) {
  state.view = view;
  const questions = view.case?.questions ?? [];
  const getProbability = (question) => question.prediction?.probability ?? 0;
  const pending = questions.filter((question) => question.is_pending);
  pending.sort((a, b) => needsAnswer(b) - needsAnswer(a) || getProbability(a) - getProbability(b));
  state.pinnedNames = (isBlindMode() ? questions : pending).map(({ name }) => name);
  // On a finished case, the reviewer most likely wants to correct an annotation.
  const selected =
    getQuestion(state.context.question) ??
    listQuestions().find(needsAnswer) ??
    listQuestions().find(({ annotations }) => annotations.length) ??
    listQuestions()[0];
  state.selectedName = selected?.name;
}

// Retries until the server responds. That is safe, because the server ignores a repeated token.
async function requestView(route, body) {
  state.isSaving = route === "annotate";
  try {
    for (;;) {
      try {
        const view = await fetchJson(`api/${route}`, { ...state.context, ...body });
        if (view.version !== state.run.version) {
          state.run = await fetchJson("api/run", {});
          cancelQueuedActions();
        }
        return view;
      } catch (error) {
        if (!(error instanceof NetworkError)) throw error;
        state.isRetrying = true;
        const warning = route === "annotate" ? "Your last label is not saved yet. " : "";
        showMessage(
          "error",
          `${error.message} ${warning}Restart firstread review; this page will resume.`,
        );
        await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
      }
    }
  } finally {
    if (state.isRetrying) showMessage("error", null);
    state.isRetrying = state.isSaving = false;
  }
}

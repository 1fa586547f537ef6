// The actions that keys and buttons dispatch.

import { showKeyHelp, showQualityReport } from "./dialogs.js";
import { $, formatName, showMessage } from "./dom.js";
import { cancelQueuedActions, reportIgnoredInput } from "./guard.js";
import { fetchJson } from "./http.js";
import { formatAnswer } from "./questions.js";
import { clearSelection, getTextSelection, isRecordVisible } from "./record.js";
import { promptForReviewer } from "./reviewer.js";
import {
  getQuestion,
  getQuestionSpec,
  getRecord,
  listQuestions,
  navigateToCase,
  needsAnswer,
  saveAnnotations,
  state,
  undoAnnotations,
} from "./session.js";

export const MODES = ["queue", "sample", "audit", "second"];
// These leave the selected question on the screen, or give it an answer in place of the draft.
// `submitYes` is excluded, because it can be mistaken for a confirmation of the draft.
const ACTIONS_ALLOWED_WITH_DRAFT = [
  ...["discardDraft", "showKeyHelp", "showQualityReport", "writeOutput"],
  ...["submitText", "submitOption", "submitNo", "submitUnsure", "submitSelection"],
];

const isNoul = (name = state.selectedName) => getQuestionSpec(name).type === "noul";
const isExtraction = (name = state.selectedName) => !getQuestionSpec(name).options.length;
const getSelectedIndex = () => listQuestions().findIndex((q) => q.name === state.selectedName);

async function submitAnswers(answers) {
  if (!isRecordVisible() && !answers.every((answer) => answer.is_unsure)) {
    throw new Error("The image is not on the screen, so that answer is not saved.");
  }
  const { id } = getRecord();
  const { has_advanced, saved_values } = await saveAnnotations(answers);
  // The status shows what the server made of a typed value, such as 8 mm for "6-8 mm".
  const first = { ...answers[0], ...saved_values[0] };
  const summary =
    answers.length > 1
      ? `${answers.length} answers`
      : `${formatName(first.question)}: ${formatAnswer(first.question, first)}`;
  showMessage("status", `Saved for ${id}. ${summary}`);
  if (has_advanced) return;
  // Another reviewer answered concurrently. A queued key must not resolve the resulting dispute.
  const disputed = answers.find(({ question }) => getQuestion(question)?.reason === "disputed");
  if (disputed) cancelQueuedActions();
  const questions = listQuestions();
  const next = [...questions.slice(getSelectedIndex() + 1), ...questions].find(needsAnswer);
  state.selectedName = disputed?.question ?? next?.name ?? state.selectedName;
}

const submitAnswer = (answer) => submitAnswers([{ question: state.selectedName, ...answer }]);

function submitOption(index) {
  const { options } = getQuestionSpec(state.selectedName);
  if (!(index in options)) rejectKey();
  return submitAnswer({ option_index: Number(index) });
}

function rejectKey() {
  throw new Error(`That key is not an answer to ${formatName(state.selectedName)}.`);
}

function acceptPrediction() {
  const { prediction } = getQuestion(state.selectedName);
  if (!prediction) throw new Error("This question shows no model answer. Enter your own.");
  const { option_index, is_absent, value, comparator, span } = prediction;
  if (!isExtraction()) return submitAnswer({ option_index });
  if (is_absent) return submitAnswer({ is_absent });
  if (value === null) throw new Error("The model's value is unresolved. Press E to type one.");
  return submitAnswer({ text: `${comparator ?? ""}${value}`, span });
}

function moveSelection(offset) {
  const questions = listQuestions();
  const index = state.selectedName ? getSelectedIndex() + offset : 0;
  state.selectedName = questions.at(index % questions.length)?.name;
}

// A match of the whole name takes precedence, and then a match at the start of a word.
function findQuestionNames(text) {
  const query = formatName(text).toLowerCase();
  const names = listQuestions().map(({ name }) => name);
  const predicates = [
    (title) => title === query,
    (title) => ` ${title}`.includes(` ${query}`),
    (title) => title.includes(query),
  ];
  const matches = predicates.map((isMatch) =>
    names.filter((name) => isMatch(formatName(name).toLowerCase()) || isMatch(name)),
  );
  return matches.find(({ length }) => length) ?? [];
}

async function updateContext(changes) {
  const previous = state.context;
  state.context = { ...previous, ...changes };
  try {
    await navigateToCase();
  } catch (error) {
    state.context = previous;
    throw error;
  }
  if (["mode", "reviewer"].some((key) => state.context[key] !== previous[key])) state.history = [];
}

// Throws if the action `name` would drop a typed value, or has no question to answer.
export function checkAction(name) {
  if (state.draft && !ACTIONS_ALLOWED_WITH_DRAFT.includes(name)) {
    throw new Error("The value that you typed is not saved yet. Save it (Enter) or discard it (Esc).");
  }
  if (name in ANSWER_ACTIONS && !getQuestion(state.selectedName)) {
    throw new Error("No question is selected, so nothing was saved.");
  }
}

// These actions save annotations.
export const ANSWER_ACTIONS = {
  acceptPrediction,
  submitOption,
  submitYes() {
    if (isNoul()) return submitOption(1);
    const { prediction } = getQuestion(state.selectedName);
    return isExtraction() && !prediction?.is_absent ? acceptPrediction() : rejectKey();
  },
  submitNo() {
    if (isNoul()) return submitOption(0);
    return isExtraction() ? submitAnswer({ is_absent: true }) : rejectKey();
  },
  submitDigit: (digit) => (isNoul() ? rejectKey() : submitOption(digit - 1)),
  submitUnsure: () => submitAnswer({ is_unsure: true }),
  submitText(text = state.draft.trim()) {
    if (!text) throw new Error("Type a value first.");
    if (isExtraction()) return submitAnswer({ text });
    const names = getQuestionSpec(state.selectedName).options.map(({ name }) => name.toLowerCase());
    const query = text.toLowerCase();
    const matches = names.includes(query) ? [query] : names.filter((name) => name.includes(query));
    if (matches.length !== 1) throw new Error(`${matches.length} options match. Name one.`);
    return submitOption(names.indexOf(matches[0]));
  },
  async submitSelection() {
    if (!isExtraction()) rejectKey();
    const selection = getTextSelection();
    if (!selection) throw new Error("Select the value in the report first.");
    await submitAnswer(selection);
    clearSelection();
  },
  submitRemainingAsNo() {
    // A dispute is resolved only by an explicit answer to the disputed question.
    const remaining = listQuestions().filter((q) => needsAnswer(q) && q.reason !== "disputed");
    const answers = remaining.flatMap(({ name }) => {
      if (isExtraction(name)) return [{ question: name, is_absent: true }];
      return isNoul(name) ? [{ question: name, option_index: 0 }] : [];
    });
    if (!answers.length) throw new Error("No open question can be answered with no.");
    return submitAnswers(answers);
  },
};

export const PAGE_ACTIONS = {
  discardDraft: () => (state.draft = ""),
  selectNextQuestion: () => moveSelection(1),
  selectPreviousQuestion: () => moveSelection(-1),
  selectQuestion: (name) => (state.selectedName = name),
  findQuestion(text) {
    const names = findQuestionNames(text);
    // After a failed search, the answer that follows must not reach another question.
    state.selectedName = names.length === 1 ? names[0] : null;
    if (!names.length) throw new Error("No question name in this case contains that text.");
    if (names.length > 1) {
      throw new Error(`Type more of the name. "${text}" matches ${names.map(formatName).join(", ")}.`);
    }
  },
  async openFirstCase(destination) {
    try {
      await navigateToCase(destination);
    } catch (error) {
      await navigateToCase();
      // A restored record may belong to another run, which is no error of the reviewer's.
      if (!destination.target) throw error;
      state.history = [];
    }
  },
  showKeyHelp,
  showQualityReport,
  openNextCase: () => navigateToCase({ after: getRecord() }),
  openPreviousCase() {
    const target = state.history.pop();
    return navigateToCase(target ? { target } : { after: getRecord(), is_backward: true });
  },
  openCaseById: (id) => navigateToCase({ id, after: getRecord() }),
  switchMode(mode) {
    const nextMode = MODES[(MODES.indexOf(state.context.mode) + 1) % MODES.length];
    return updateContext({ mode: mode ?? nextMode });
  },
  setQuestionFilter: (question) => updateContext({ question: question || null }),
  changeReviewer: async () => updateContext({ reviewer: await promptForReviewer() }),
  async undoLastAnswer() {
    const { id, questions } = await undoAnnotations();
    showMessage("status", `Undone for ${id}. ${questions.map(formatName).join(", ")}`);
  },
  async undoTypedAnswers(count) {
    for (let index = 0; index < count; index++) await PAGE_ACTIONS.undoLastAnswer();
    reportIgnoredInput("That was a word, so it was ignored, and the answers of its first letters were undone.");
  },
  async writeOutput() {
    $("write").textContent = "Writing";
    await fetchJson("api/write", {});
    state.view.is_output_current = true;
    showMessage("status", `Updated ${state.run.output_name}.`);
  },
};

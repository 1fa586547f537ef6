// Renders the question list. The selected question expands to show its definition and controls.

import { $, createBar, createElement, formatName, formatPercent, setChildren } from "./dom.js";
import { getQuestionSpec, isBlindMode, isPositive, listQuestions, state } from "./session.js";

const DIGIT_KEY_COUNT = 9;
const REASON_MESSAGES = {
  amended: "The record has changed since it was labelled, so that label no longer counts.",
  reworded: "The question was reworded since it was labelled, so that label no longer counts.",
  redefined:
    "The definition has changed since the record was labelled, so that label no longer counts.",
  disputed: "Readers disagree. Your answer resolves the dispute.",
};
const VALUE_HINTS = { text: "the words", date: "a date such as 2024-03-14", number: "a number" };

// `answer` is a prediction, an annotation, or an answer that is being submitted.
export function formatAnswer(name, answer) {
  const { options, unit } = getQuestionSpec(name);
  if (answer.is_unsure) return "Cannot tell";
  if (answer.is_absent) return "Absent";
  if (options.length) return options[answer.option_index].name;
  const value = answer.value ?? answer.text ?? null;
  if (value === null) return "Unresolved";
  const text = `${answer.comparator ?? ""}${value}`;
  return unit && typeof value === "number" ? `${text} ${unit}` : text;
}

const formatAnnotation = (name, annotation) =>
  `${annotation.reviewer}: ${formatAnswer(name, annotation)}`;

export function renderQuestions(isNewCase) {
  const items = listQuestions().map(createQuestionItem);
  const pinnedCount = state.pinnedNames.length;
  setChildren(
    $("questions"),
    createSection(isBlindMode() ? "Your reading" : "To check", items.slice(0, pinnedCount)),
    createSection("Other answers", items.slice(pinnedCount)),
    createSection(
      "Rules, from the answers above",
      (state.view.case.rules ?? []).map(createRuleItem),
    ),
  );
  const selectedItem = $("questions").querySelector("[aria-current=true]");
  if (!document.activeElement.matches("input[type=search], select, dialog *")) {
    selectedItem?.focus({ preventScroll: true });
  }
  if (isNewCase) $("questions").scrollTop = 0;
  const isTallerThanPane = selectedItem?.offsetHeight > $("questions").clientHeight;
  selectedItem?.scrollIntoView({ block: isTallerThanPane ? "start" : "nearest" });
}

function createSection(title, items) {
  return items.length > 0 && [createElement("h3", {}, title), createElement("ul", {}, items)];
}

function createRuleItem({ name, value, needs_review }) {
  const summary = createElement(
    "div.summary",
    {},
    createElement("span.grow", {}, formatName(name)),
    needs_review && createElement("span.tag.warn", {}, "in doubt"),
    createElement("span.answer.positive", {}, value === null ? "Undecided" : ["No", "Yes"][value]),
  );
  return createElement("li.question", { "data-rule": name }, summary);
}

function createQuestionItem(question) {
  const { name, prediction, annotations, reason, is_pending } = question;
  const isSelected = name === state.selectedName;
  const annotation = reason === "disputed" ? null : annotations.at(-1);
  const summary = createElement(
    "div.summary",
    { "data-action": "selectQuestion", "data-argument": name },
    createElement("span.name.grow", {}, formatName(name)),
    reason && createElement("span.tag.warn", {}, reason),
    annotation ? createAnnotationTag(name, annotation) : createPredictionSummary(name, prediction),
  );
  const attributes = { "aria-current": isSelected, "data-question": name, tabindex: -1 };
  const details = isSelected && createDetails(question, annotation);
  return createElement(
    is_pending ? "li.question.pending" : "li.question",
    attributes,
    summary,
    details,
  );
}

function createAnnotationTag(name, annotation) {
  const polarity = isPositive(name, annotation) ? "positive" : "negative";
  const tag = `span.tag.annotation.${annotation.is_unsure ? "warn" : polarity}`;
  return createElement(
    tag,
    { title: formatAnnotation(name, annotation) },
    formatAnswer(name, annotation),
  );
}

function createPredictionSummary(name, prediction) {
  const tag = isPositive(name, prediction) ? "span.answer.positive" : "span.answer";
  return (
    prediction && [
      createElement(tag, {}, formatAnswer(name, prediction)),
      createBar(prediction.probability),
      createElement("span.probability", {}, formatPercent(prediction.probability)),
    ]
  );
}

function createDetails(question, annotation) {
  const { name, prediction, annotations, reason } = question;
  const { instructions, definition, options } = getQuestionSpec(name);
  const hasManyOptions = options.length > DIGIT_KEY_COUNT;
  const notes = [
    definition,
    ...options.map((option) => option.description && `${option.name}: ${option.description}`),
    prediction?.evidence && !prediction.evidence_span && `Evidence: ${prediction.evidence}`,
    prediction?.details && formatFindingDetails(prediction.details),
  ];
  const answers = annotations.map((entry) => formatAnnotation(name, entry));
  if (prediction && answers.length) {
    answers.push(
      `Model: ${formatAnswer(name, prediction)} (${formatPercent(prediction.probability)})`,
    );
  }
  const buttons = createAnswerButtons(question, annotation);
  return [
    reason && createElement("p.notice", {}, REASON_MESSAGES[reason]),
    prediction?.caveats.map((caveat) => createElement("p.notice", {}, caveat)),
    instructions && createElement("p", {}, instructions),
    notes.map((note) => note && createElement("p.note", {}, note)),
    createElement(hasManyOptions ? "div.options.scrollable" : "div.options.row", {}, buttons),
    (!options.length || hasManyOptions) && createElement("div.row.value", {}, createValueControls(name)),
    answers.length > 0 && createElement("p.note", {}, answers.join(" · ")),
  ];
}

function formatFindingDetails({ status, side, change, severity, size_mm }) {
  const size = size_mm !== null && `${Number(size_mm.toPrecision(6))} mm`;
  return `Details: ${[status, side, change, severity, size].filter(Boolean).join(", ")}`;
}

function createAnswerButtons({ name, prediction }, annotation) {
  const { type, options } = getQuestionSpec(name);
  const createButton = (key, content, isPressed, action, argument) => {
    const attributes = {
      "data-action": action,
      "data-argument": argument,
      "aria-pressed": Boolean(isPressed),
    };
    return createElement("button", attributes, key && createElement("kbd", {}, key), content);
  };
  const buttons = options.map((option, index) => {
    const key = type === "noul" ? "NY"[index] : index < DIGIT_KEY_COUNT && String(index + 1);
    const probability =
      prediction && type !== "noul" && formatPercent(prediction.probabilities[index]);
    const content = [option.name, probability && createElement("small", {}, `(${probability})`)];
    return createButton(key, content, annotation?.option_index === index, "submitOption", index);
  });
  if (type === "noul") buttons.reverse();
  if (!options.length) {
    if (prediction && prediction.value !== null) {
      buttons.push(createButton("Y", formatAnswer(name, prediction), false, "submitYes"));
    }
    buttons.push(createButton("N", "Absent", annotation?.is_absent, "submitNo"));
    buttons.push(createButton("S", "The selected text", false, "submitSelection"));
  }
  return [...buttons, createButton("C", "Cannot tell", annotation?.is_unsure, "submitUnsure")];
}

function createValueControls(name) {
  const { type, unit } = getQuestionSpec(name);
  const hint = unit ? `a number in ${unit}` : (VALUE_HINTS[type] ?? "an option's name");
  const input = createElement("input.grow", {
    id: "value-input",
    placeholder: `Press E, and type ${hint}`,
    "aria-label": `A value for ${formatName(name)}`,
    autocomplete: "off",
    value: state.draft,
    input: () => (state.draft = input.value.trim() && input.value),
  });
  return [
    input,
    createElement("button.primary", { "data-action": "submitText" }, "Save"),
    createElement("button.plain", { "data-action": "discardDraft" }, "Discard"),
  ];
}

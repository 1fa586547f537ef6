// The forms of the questions, with a sentence beside each mistake.

import { $, createElement, focusField, setChildren } from "./dom.js";
import { createDraft, FIELDS, findMistakes, formatContent, locateServerError, toWireFormat } from "./drafts.js";

const TYPE_LABELS = { noul: "noul (yes or no)", score: "score (a scale)" };

let drafts = [];
let questionTypes = [];
// Mistakes are shown after the first attempt to ask, and then follow each edit.
let showsMistakes = false;

export const getDrafts = () => drafts;
export const loadQuestions = (questions) => setDrafts(Object.entries(questions).map(createDraft));

export function setDrafts(newDrafts) {
  [drafts, showsMistakes] = [newDrafts, false];
  renderEditor();
}

export function setQuestionTypes(types) {
  questionTypes = types;
  renderEditor();
}

export function addQuestion() {
  let number = drafts.length + 1;
  while (drafts.some((draft) => draft.id === `question_${number}`)) number += 1;
  showsMistakes = false;
  drafts.push({ id: `question_${number}`, fields: { type: questionTypes[0] } });
  renderEditor();
  reportEdit();
  focusField($("editor").lastChild.querySelector("[name=id]"));
}

// Returns the questions in the wire format, or null after it shows their mistakes.
export function getEditedQuestions() {
  showsMistakes = true;
  refreshMistakes();
  if (!drafts.length) $(questionTypes.length ? "add-question" : "reset").focus();
  if (!drafts.length || focusFirstMistake()) return null;
  return new Map(drafts.map((draft) => [draft.id.trim(), toWireFormat(draft)]));
}

// Returns whether `message` is about a field, which then shows it.
export function showServerError(message) {
  showMistakes((draft) => locateServerError(draft, message) ?? {});
  return focusFirstMistake();
}

export function refreshMistakes() {
  $("editor-error").hidden = !showsMistakes || drafts.length > 0;
  showMistakes((draft) => (showsMistakes ? findMistakes(draft, drafts, questionTypes, $("state").value) : {}));
}

function showMistakes(getMistakes) {
  drafts.forEach((draft, index) => {
    const mistakes = getMistakes(draft);
    for (const input of $("editor").children[index].querySelectorAll("[name]")) {
      const note = $(input.getAttribute("aria-describedby"));
      note.textContent = mistakes[input.name] ?? "";
      input.setAttribute("aria-invalid", Boolean(note.textContent));
    }
  });
}

function focusFirstMistake() {
  const input = $("editor").querySelector("[aria-invalid=true]");
  input?.focus();
  input?.closest(".field").scrollIntoView({ block: "nearest" });
  return Boolean(input);
}

const reportEdit = () => $("editor").dispatchEvent(new Event("input", { bubbles: true }));

function renderEditor() {
  setChildren($("editor"), drafts.map(createQuestionForm));
  refreshMistakes();
}

function createQuestionForm(draft, index) {
  const { type, instructions } = draft.fields;
  const removeQuestion = () => {
    drafts.splice(index, 1);
    renderEditor();
    reportEdit();
    ($("editor").children[index]?.querySelector("button") ?? $(questionTypes.length ? "add-question" : "reset")).focus();
  };
  const removeButton = createElement("button.plain", { click: removeQuestion, "aria-label": `Remove question ${index + 1}` }, "Remove");
  const attributes = { "aria-label": `Question ${index + 1}` };
  // The model may know this wording, from a task, although it answers no other question of the type.
  if (draft.isUnchanged && !questionTypes.includes(type)) {
    const wording = createElement("span.grow", {}, formatContent(instructions) || draft.id);
    return createElement("fieldset.row.fixed", attributes, wording, removeButton);
  }
  const createField = (name, label, kind) => createDraftField(draft, index, name, label, kind);
  const types = Object.keys(FIELDS).filter((name) => name === type || questionTypes.includes(name));
  const typeFields = Object.entries(FIELDS[type]).map(([name, definition]) => createField(name, ...definition));
  return createElement(
    "fieldset.stack",
    attributes,
    createElement("div.row", {}, createField("id", "Id", "input"), createField("type", "Type", types), removeButton),
    type === "finding"
      ? createElement("div.row", {}, createField("name", "Finding", "input"), typeFields)
      : [createField("instructions", "Question", "input"), typeFields.length > 0 && createElement("div.row", {}, typeFields)],
  );
}

// `kind` is a tag, or the values of a select element.
function createDraftField(draft, index, name, label, kind) {
  const values = name === "id" ? draft : draft.fields;
  const id = `question-${index}-${name}`;
  const attributes = { id, name, "aria-describedby": `${id}-error` };
  const formatValue = (value) => TYPE_LABELS[value] ?? (value || (name === "side" ? "any" : "unknown"));
  const input = Array.isArray(kind)
    ? createElement("select", attributes, kind.map((value) => createElement("option", { value }, formatValue(value))))
    : createElement(kind, { ...attributes, autocomplete: "off", rows: kind === "textarea" ? 3 : null });
  if (Array.isArray(kind) && !kind.includes(values[name])) values[name] = kind[0];
  input.value = values[name] ?? "";
  input.addEventListener("input", () => {
    values[name] = input.value;
    if (name !== "id") draft.isUnchanged = false;
    if (name !== "type") return;
    values.unit = undefined;
    renderEditor();
    $(id).focus();
  });
  const note = createElement("p.field-error", { id: `${id}-error` });
  return createElement("div.field", {}, createElement("label", { for: id }, label), input, note);
}

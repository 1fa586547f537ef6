// The query, which the address holds, and the form that edits it.

import { $, createElement, formatName, setChildren, showMessage } from "./dom.js";

const SUBJECT_FIELDS = ["finding", "question", "answer"];
const DETAIL_FIELDS = ["status", "side", "change"];
const FILTER_FIELDS = [...DETAIL_FIELDS, "exam", "since", "until", "exclude"];
const QUERY_FIELDS = [...SUBJECT_FIELDS, ...FILTER_FIELDS];
const SUGGESTION_COUNT = 20;

// `run` and `results` are the server's last responses. `row` is the selected one of `results.rows`.
export const state = { run: null, results: null, row: null };

export const getParameter = (name) => new URLSearchParams(location.search).get(name)?.trim() || null;
export const getListName = () => getParameter("list") ?? "matches";
export const hasSubject = () => Boolean(getParameter("finding") ?? getParameter("question"));
export const hasFilters = () => FILTER_FIELDS.some(getParameter);
export const findQuestion = (name) => state.run.task.questions.find((question) => question.name === name);

export function getQuery() {
  const query = Object.fromEntries(QUERY_FIELDS.map((name) => [name, getParameter(name)]));
  return { ...query, change: query.change?.split(",") ?? [] };
}

// Sets these parameters of the address, and removes the empty ones. Without `page`, the list starts again.
export function navigate(parameters, position = null) {
  const url = new URL(location);
  for (const [name, value] of Object.entries({ page: "", ...parameters })) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  const isSame = url.href === location.href;
  // Enter in a field fires both `change` and `submit`.
  if (isSame && document.body.ariaBusy === "true") return;
  history[isSame ? "replaceState" : "pushState"]({ position }, "", url);
  dispatchEvent(new Event("querychange"));
}

// A choice's answer is an option's name, and a score's is a level's index. Other questions have none.
export function listAnswers(question) {
  if (!["choice", "score"].includes(question?.type)) return [];
  return question.options.map(({ name }, index) => ({ name, value: question.type === "score" ? `${index}` : name }));
}

export function describeSubject() {
  const { finding, question, answer } = getQuery();
  const option = listAnswers(findQuestion(question)).find(({ value }) => value === answer);
  return finding ?? formatName(question) + (option ? `: ${option.name}` : "");
}

function pickQuestion(name) {
  const answer = listAnswers(findQuestion(name))[0]?.value;
  const details = findQuestion(name)?.has_details ? {} : clearFields(DETAIL_FIELDS);
  navigate({ finding: "", question: name, answer, list: "", ...details });
}

const clearFields = (names) => Object.fromEntries(names.map((name) => [name, ""]));

function submitForm() {
  const finding = $("finding").value.trim();
  const filters = Object.fromEntries(FILTER_FIELDS.map((name) => [name, $(name).value.trim()]));
  const isNewFinding = finding !== (getParameter("finding") ?? "");
  const subject = isNewFinding ? { ...clearFields(SUBJECT_FIELDS), finding, list: "" } : {};
  navigate({ ...subject, ...filters });
}

export function connectForm() {
  $("query").addEventListener("submit", (event) => {
    event.preventDefault();
    submitForm();
  });
  let isUsingPointer = false;
  $("query").addEventListener("pointerdown", () => (isUsingPointer = true));
  document.addEventListener("keydown", () => (isUsingPointer = false));
  $("query").addEventListener("change", ({ target }) => {
    // After a choice by mouse, the next key is a shortcut and must not select another option.
    if (isUsingPointer && target.matches("select")) target.blur();
    if (target.id === "question") pickQuestion(target.value);
    else if (target.id === "answer") navigate({ answer: target.value });
    // A date is invalid while its year is being typed.
    else if (target.validity.valid && target.value.trim() !== (getParameter(target.id) ?? "")) submitForm();
  });
  // Choosing a suggestion, or clearing a field with its button, is an input event without a typed key.
  $("query").addEventListener("input", ({ target, inputType }) => {
    if (target.type === "search" && (!inputType || inputType === "insertReplacementText")) submitForm();
  });
  $("clear").addEventListener("click", () => navigate(clearFields(FILTER_FIELDS)));
  $("query").inert = false;
  const smallWindow = matchMedia("(max-width: 1000px), (max-height: 600px)");
  smallWindow.addEventListener("change", () => ($("filters").open = true));
  $("filters").open = !smallWindow.matches || hasFilters();
}

export function renderRun() {
  const { task, search_problem, finding_names } = state.run;
  const createOption = (value, label) => createElement("option", { value }, label);
  setChildren(
    $("question"),
    createOption("", search_problem ? "Pick a question" : "Or pick a question"),
    task.questions.map(({ name }) => createOption(name, formatName(name))),
  );
  setChildren($("finding-names"), finding_names.map((name) => createOption(name)));
  setChildren(
    $("suggestions"),
    task.questions
      .slice(0, SUGGESTION_COUNT)
      .map(({ name }) => createElement("button", { click: () => pickQuestion(name) }, formatName(name))),
  );
  $("finding").disabled = $("search").disabled = Boolean(search_problem);
  showMessage("search-problem", search_problem);
}

export function renderForm() {
  const { fields, search_problem } = state.run;
  const question = findQuestion(getParameter("question"));
  const answers = listAnswers(question);
  setChildren($("answer"), answers.map(({ name, value }) => createElement("option", { value }, name)));
  $("answer").hidden = !answers.length;
  for (const name of QUERY_FIELDS) {
    const value = getParameter(name) ?? "";
    // Assigning even the same value would restart the typing of a date.
    if ($(name).value !== value) $(name).value = value;
  }
  const noDetails = question && !question.has_details && "This question's answers have no such details.";
  const noDates = !fields.includes("date") && "No record has a date.";
  const problems = {
    ...Object.fromEntries(DETAIL_FIELDS.map((name) => [name, noDetails])),
    exam: !fields.includes("exam") && "No record has an examination.",
    since: noDates,
    until: noDates,
    exclude: search_problem,
  };
  for (const [name, problem] of Object.entries(problems)) {
    $(name).disabled = Boolean(problem);
    $(name).title = problem || "";
    $(name).classList.toggle("active", Boolean(getParameter(name)));
  }
  $("clear").disabled = !hasFilters();
  document.title = hasSubject() ? `${describeSubject()} · firstread explore` : "firstread explore";
}

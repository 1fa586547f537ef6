// A draft is a question as its form holds it. This module validates drafts, and converts them to and from the wire format.

const PICKS = ["likeliest", "largest", "smallest"];
const UNITS = ["days", "seconds", "minutes", "hours", "weeks", "months", "years"];
const MAX_LINES = { choice: 255, score: 26 };
const MAX_NAME_LENGTH = 200;
const MAX_UNIT_LENGTH = 40;

// The fields of each question type: a label, and either the allowed values or the kind of input.
export const FIELDS = {
  noul: { true: ["Yes means (optional)", "input"], false: ["No means (optional)", "input"] },
  choice: { lines: ["Options, one a line. A description may follow a colon.", "textarea"] },
  score: { lines: ["Levels, one a line, lowest first", "textarea"] },
  finding: { side: ["Side", ["", "left", "right", "bilateral"]] },
  text: {},
  number: { unit: ["Unit (optional)", "input"], pick: ["Among several", PICKS] },
  date: {
    pick: ["Among several", ["likeliest", "latest", "earliest"]],
    order: ["Order", ["", "month-first", "day-first"]],
    reference: ["Today is (optional)", "input"],
  },
  duration: { unit: ["Unit", UNITS], pick: ["Among several", PICKS] },
};

export const formatContent = (content) => (typeof content === "object" && content ? JSON.stringify(content) : (content ?? ""));

// An unchanged draft is sent as its `original`, since a specialist or a calibration needs the exact wording.
export function createDraft([id, original]) {
  const { type, instructions, criteria } = original;
  const values = type === "noul" ? { true: formatContent(criteria?.true), false: formatContent(criteria?.false) } : {};
  const formatOption = ([name, description]) => (description ? `${name}: ${formatContent(description)}` : name);
  if (type === "choice") values.lines = Object.entries(criteria).map(formatOption).join("\n");
  if (type === "score") values.lines = criteria.map(formatContent).join("\n");
  return { id, original, isUnchanged: true, fields: { ...original, ...values, instructions: formatContent(instructions) } };
}

const getMainField = (type) => (type === "finding" ? "name" : "instructions");

// Returns the heading of a draft's answer, or "" to use its id. An id can outlive the wording that it described.
export function formatTitle({ id, isUnchanged, fields }) {
  if (isUnchanged && !/^question_\d+$/.test(id)) return "";
  return [fields[getMainField(fields.type)]?.trim(), fields.type === "finding" && fields.side && `(${fields.side})`].filter(Boolean).join(" ");
}

const splitLines = (text = "") => text.split("\n").map((line) => line.trim()).filter(Boolean);

function parseOption(line) {
  const [name, ...description] = line.split(/:(?:\s|$)/);
  return [name.trim(), description.join(": ").trim() || null];
}

// Maps keep the order of names such as "2" and "1", which objects would sort.
export function toWireFormat({ original, isUnchanged, fields }) {
  if (isUnchanged) return original;
  const { type } = fields;
  const mainField = getMainField(type);
  // Fields that the form does not show, such as synonyms or a pattern, belong to the original's wording.
  const hasOriginalWording = original?.type === type && formatContent(original[mainField]) === fields[mainField]?.trim();
  const question = { ...(hasOriginalWording ? original : {}), type };
  for (const name of [mainField, ...Object.keys(FIELDS[type])]) {
    if (!["true", "false", "lines"].includes(name)) question[name] = fields[name]?.trim() || undefined;
  }
  if (type === "score") question.criteria = splitLines(fields.lines);
  if (type === "choice") question.criteria = new Map(splitLines(fields.lines).map(parseOption));
  if (type === "noul") {
    const definedKeys = ["true", "false"].filter((key) => fields[key]?.trim());
    question.criteria = definedKeys.length ? new Map(definedKeys.map((key) => [key, fields[key].trim()])) : undefined;
  }
  return question;
}

// Returns a sentence for each field of `draft` that has a mistake. `text` is the state.
export function findMistakes(draft, drafts, questionTypes, text) {
  const { fields } = draft;
  const { type } = fields;
  const mistakes = { id: checkId(draft, drafts) };
  if (!draft.isUnchanged && !questionTypes.includes(type)) {
    mistakes.type = "This model cannot answer this type. Choose another, or remove the question.";
  } else if (!draft.isUnchanged) {
    const hasCriterion = type === "noul" && `${fields.true ?? ""}${fields.false ?? ""}`.trim();
    if (type === "finding") mistakes.name = checkName(fields.name?.trim() ?? "");
    else if (!fields.instructions?.trim() && !hasCriterion) mistakes.instructions = "Write the question.";
    if (type in MAX_LINES) mistakes.lines = checkLines(type, splitLines(fields.lines));
    if (type === "date") mistakes.reference = checkReference(fields.reference?.trim(), text);
    if (type === "number" && fields.unit?.trim().length > MAX_UNIT_LENGTH) mistakes.unit = "Name one unit, such as mm or mL.";
  }
  return Object.fromEntries(Object.entries(mistakes).filter(([, message]) => message));
}

function checkId(draft, drafts) {
  const id = draft.id.trim();
  if (!id) return "Give the question an id, which names its answer.";
  return drafts.find((other) => other.id.trim() === id) !== draft && "An earlier question has this id. Choose another.";
}

function checkName(name) {
  if (!/[\p{L}\p{N}]/u.test(name)) return "Name the finding, such as pleural effusion.";
  return Array.from(name).length > MAX_NAME_LENGTH && `Shorten the name to ${MAX_NAME_LENGTH} characters.`;
}

function checkLines(type, lines) {
  const noun = type === "choice" ? "option" : "level";
  if (!lines.length) return `Write at least two ${noun}s, one a line.`;
  if (lines.length === 1) return `Add a second ${noun} on its own line. A single one would always be the answer.`;
  if (lines.length > MAX_LINES[type]) return `Keep at most ${MAX_LINES[type]} ${noun}s. There are ${lines.length}.`;
  const names = type === "choice" ? lines.map((line) => parseOption(line)[0]) : lines;
  if (names.includes("")) return "Put each option's name before its colon.";
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  return repeated && `"${repeated}" is there twice. Remove or rename one.`;
}

// The server reads any words as the name of a heading, so "next Tuesday" would silently give no date.
function checkReference(reference, text) {
  if (!reference) return null;
  const isIsoDate = /^\d{4}-\d\d-\d\d$/.test(reference) && new Date(reference).toJSON()?.startsWith(reference);
  const normalize = (words) => words.toLowerCase().replace(/[\s_."*-]+/g, "");
  const isHeading = /^\p{L}/u.test(reference) && normalize(text).includes(`${normalize(reference).replace(/:$/, "")}:`);
  return !isIsoDate && !isHeading && "Write a real date as year-month-day, such as 2024-05-01, or name a heading of the text that gives it.";
}

// Returns the field of `draft` that a server's error is about, with the sentence to show there, or null.
export function locateServerError(draft, message) {
  const id = draft.id.trim();
  const mainField = getMainField(draft.fields.type);
  if (message.startsWith(`questions.${id}.`)) {
    const problem = message.slice(message.indexOf(": ", `questions.${id}`.length) + 2).replace("Value error, ", "");
    return { [mainField]: `${problem[0].toUpperCase()}${problem.slice(1)}.` };
  }
  const isQuoted = (value) => value?.trim() && message.includes(`'${value.trim()}'`);
  const field = ["name", "unit", "reference"].find((name) => isQuoted(draft.fields[name]));
  return field || isQuoted(id) ? { [field ?? mainField]: message } : null;
}

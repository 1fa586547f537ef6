// Starts the playground, offers what the selected task or model accepts, and sends the request.

import { formatCurl, formatPython, serializeValue } from "./code.js";
import { $, createElement, focusField, formatCount, formatName, setChildren, showMessage } from "./dom.js";
import { FIELDS, formatTitle } from "./drafts.js";
import * as editor from "./editor.js";
import { fetchJson, hasApiKey } from "./http.js";
import { showResults } from "./results.js";
import { getStarterQuestions, getStarterText } from "./starters.js";

const MAX_IMAGE_BYTES = 64 * 2 ** 20;
const STORAGE_KEY = "playground";

let tasks = [];
let models = [];
let images = [];
let starterText = "";
// Until the questions are edited, they are the selected model's starter questions.
let hasOwnQuestions = false;
let editCount = 0;
let latestRequestId = 0;

const getSelectedTask = () => tasks.find((task) => task.name === $("task").value);
const getSelectedModel = () => models.find((model) => model.name === $("model").value);
const acceptsImages = () => Boolean(getSelectedTask() ? getSelectedTask().images : getSelectedModel().sees_images);

// Returns null after it shows the mistakes beside their fields.
function buildRequest() {
  const task = getSelectedTask();
  const questions = task ? undefined : editor.getEditedQuestions();
  const state = !$("state").hidden && $("state").value.trim() ? $("state").value : undefined;
  const imageUrls = acceptsImages() && images.length ? images.map((image) => image.url) : undefined;
  if (!imageUrls && (task?.images || $("state").hidden)) return showStateError("Add an image.", $("add-image"));
  if (!imageUrls && !state) return showStateError(acceptsImages() ? "Paste a text, or add an image." : "Paste a text.");
  const body = { model: task ? undefined : $("model").value, state, questions, images: imageUrls };
  const path = task ? `v1/tasks/${encodeURIComponent(task.name)}` : "v1/systemone";
  return questions === null ? null : { url: new URL(path, location.href).href, body };
}

function showStateError(message, field = $("state")) {
  $("state-error").textContent = message;
  $("state").setAttribute("aria-invalid", field === $("state"));
  field.focus();
  $("state-error").scrollIntoView({ block: "nearest" });
  return null;
}

async function submitRequest() {
  const request = buildRequest();
  if (!request) return showMessage("status", "Not sent. Correct the marked field.");
  const { url, body } = request;
  const titles = new Map(body.questions ? editor.getDrafts().map((draft) => [draft.id.trim(), formatTitle(draft)]) : []);
  const [requestId, initialEditCount, start] = [++latestRequestId, editCount, performance.now()];
  markResultsStale();
  $("progress").hidden = false;
  showMessage("status", "Waiting for the answers");
  const outcome = await fetchJson(url, serializeValue(body), { "X-Firstread-Explain": "1" }).catch((error) => error);
  if (requestId !== latestRequestId) return;
  $("progress").hidden = true;
  if (outcome instanceof Error) {
    showMessage("status", "The request failed.");
    if (body.questions && editor.showServerError(outcome.message)) return;
    throw outcome;
  }
  showResults(outcome, body.state ?? "", titles);
  const elapsed = `${formatCount(Math.round(performance.now() - start))} ms`;
  const tokens = outcome.usage.input_tokens && `${formatCount(outcome.usage.input_tokens)} tokens`;
  showMessage("status", [`Answered in ${elapsed}`, outcome.model, tokens].filter(Boolean).join(" · "));
  $("stale").hidden = editCount === initialEditCount;
  $("answers").scrollTop = 0;
  // On a narrow screen the answers are below the questions. A user who has typed meanwhile stays there.
  if ($("stale").hidden && getComputedStyle($("answers")).position === "static") $("answers").scrollIntoView();
}

async function copyAsCode(formatRequest) {
  const request = buildRequest();
  if (!request) return showMessage("status", "Not copied. Correct the marked field.");
  $("code").value = formatRequest(request, hasApiKey());
  $("code").hidden = false;
  // Over plain HTTP from another machine, a page may not write to the clipboard.
  const copied = await navigator.clipboard?.writeText($("code").value).then(() => true, () => false);
  if (!copied) focusField($("code"));
  showMessage("status", copied ? "Copied." : "Press Ctrl+C to copy it.");
}

function markResultsStale() {
  $("stale").hidden = !$("results").querySelector(".answer");
  $("code").hidden = true;
}

function handleEdit() {
  editCount += 1;
  markResultsStale();
  $("state-error").textContent = "";
  $("state").removeAttribute("aria-invalid");
  editor.refreshMistakes();
}

// The text and the images may identify a patient, so they are never stored.
function saveSettings() {
  const drafts = hasOwnQuestions ? editor.getDrafts() : undefined;
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ task: $("task").value, model: $("model").value, drafts }));
  } catch {
    showMessage("status", "This browser cannot store the questions, so a reload will lose them.");
  }
}

// Another server, or another version of this page, may have written the settings.
function restoreSettings() {
  try {
    const settings = JSON.parse(localStorage.getItem(STORAGE_KEY));
    for (const id of ["task", "model"]) {
      if ([...$(id).options].some(({ value }) => value === settings[id])) $(id).value = settings[id];
    }
    hasOwnQuestions = settings.drafts.every((draft) => typeof draft.id === "string" && draft.fields.type in FIELDS);
    if (hasOwnQuestions) editor.setDrafts(settings.drafts);
  } catch {
    hasOwnQuestions = false;
  }
}

async function addImages(files) {
  for (const file of files) {
    if (!acceptsImages()) return showStateError("This request takes text only. Paste the file's text instead.");
    if (file.size > MAX_IMAGE_BYTES) return showStateError(`${file.name} is too large to send.`);
    const url = await new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
      reader.readAsDataURL(file);
    });
    images.push({ name: file.name, url });
    if ($("state").value === starterText) $("state").value = "";
    showImages();
  }
}

function showImages() {
  const items = images.map((image) => {
    const removeImage = () => {
      images = images.filter((other) => other !== image);
      showImages();
      $("add-image").focus();
    };
    // A browser cannot display DICOM, which the server reads.
    const preview = createElement("img", { src: image.url, alt: "", error: () => preview.remove() });
    const button = createElement("button.plain", { click: removeImage, "aria-label": `Remove ${image.name}` }, "×");
    return createElement("li.row", {}, preview, createElement("span", {}, image.name), button);
  });
  setChildren($("images"), items);
  handleEdit();
}

function showSelection() {
  const [task, model] = [getSelectedTask(), getSelectedModel()];
  const types = model.question_types;
  $("own-questions").hidden = Boolean(task);
  $("reset").hidden = Boolean(task) || !hasOwnQuestions;
  $("add-question").hidden = Boolean(task) || !types.length;
  $("edit-task").hidden = !task || !offersOwnQuestions();
  $("model-row").hidden = Boolean(task) || models.length < 2;
  showMessage("about", task ? describeTask(task) : describeLimits(types));
  editor.setQuestionTypes(types);
  if (!hasOwnQuestions) editor.loadQuestions(getStarterQuestions(model));

  $("image-row").hidden = !acceptsImages();
  $("state").hidden = !model.reads_text;
  $("state").placeholder = acceptsImages() ? "Paste a text, or drop an image here" : "Paste a text";
  $("state-title").textContent = acceptsImages() ? (model.reads_text ? "Text or image" : "Image") : "Text";
  const isStarter = $("state").value === starterText || !$("state").value.trim();
  starterText = task?.images || images.length ? "" : getStarterText(task?.name ?? model.answers_as, task);
  if (isStarter) $("state").value = starterText;
}

const offersOwnQuestions = () => !tasks.length || models.some((model) => model.question_types.length);
const describeTask = (task) => `${task.description ?? ""} ${Object.keys(task.questions).map(formatName).join(", ")}.`.trim();

function describeLimits(types) {
  if (!types.length) return "This model answers only the questions that it was fitted for.";
  if (types.length === Object.keys(FIELDS).length) return null;
  return `New questions for this model can have the type ${types.join(", ")}. The other types need a general model.`;
}

function setHasOwnQuestions(value) {
  hasOwnQuestions = value;
  $("reset").hidden = !value;
  saveSettings();
}

function replaceQuestions(questions) {
  if (hasOwnQuestions && editor.getDrafts().length && !confirm("Replace the questions that you wrote?")) return;
  if (questions) editor.loadQuestions(questions);
  // The text suits the copied questions, so it stays.
  const text = $("state").value;
  $("task").value = "";
  setHasOwnQuestions(Boolean(questions));
  showSelection();
  if (questions) $("state").value = text;
  handleEdit();
  ($("add-question").hidden ? $("state") : $("add-question")).focus();
}

const withErrorDisplay = (handler) => async (event) => {
  showMessage("error", null);
  try {
    await handler(event);
  } catch (error) {
    showMessage("error", error.message);
    $("error").scrollIntoView({ block: "nearest" });
  }
};

function addEventListeners() {
  const addListener = (node, event, handler) => node.addEventListener(event, withErrorDisplay(handler));
  addListener($("ask"), "click", submitRequest);
  addListener($("curl"), "click", () => copyAsCode(formatCurl));
  addListener($("python"), "click", () => copyAsCode(formatPython));
  addListener($("add-question"), "click", editor.addQuestion);
  addListener($("reset"), "click", () => replaceQuestions(null));
  addListener($("edit-task"), "click", () => replaceQuestions(getSelectedTask().questions));
  addListener($("add-image"), "click", () => $("files").click());
  addListener($("files"), "change", () => addImages([...$("files").files]).finally(() => ($("files").value = "")));
  for (const id of ["task", "model"]) {
    addListener($(id), "change", showSelection);
    addListener($(id), "change", saveSettings);
  }
  $("editor").addEventListener("input", () => setHasOwnQuestions(true));
  addListener(document, "paste", (event) => event.clipboardData.getData("text") || addImages([...event.clipboardData.files]));
  document.addEventListener("input", handleEdit);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
      event.preventDefault();
      if (!event.repeat) withErrorDisplay(submitRequest)();
    }
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addListener(document, name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      $("drop").classList.toggle("over", name === "dragover");
      return name === "drop" && addImages([...event.dataTransfer.files]);
    });
  }
}

await withErrorDisplay(async () => {
  [{ tasks }, { models }] = await Promise.all([fetchJson("v1/tasks"), fetchJson("v1/models")]);
  // The first name is the alias, which selects a model for each question. With one model, it adds nothing.
  if (models.length === 2) models.pop();
  const createOption = (value, label) => createElement("option", { value }, label);
  const ownOption = offersOwnQuestions() && createOption("", "My own questions");
  setChildren($("task"), tasks.map(({ name }) => createOption(name, name)), ownOption);
  setChildren($("model"), models.map(({ name }, index) => createOption(name, index ? name : "Automatic")));
  $("task-row").hidden = !tasks.length;
  restoreSettings();
  showSelection();
  addEventListeners();
  focusField($("state"));
})();

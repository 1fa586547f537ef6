// Renders the record: a report with its evidence highlighted, or the slices of an image.

import { $, createElement, formatCount, formatName, highlightSpans, setChildren, showMessage } from "./dom.js";
import { delayAnswers } from "./guard.js";
import { fetchBytes, fetchJson } from "./http.js";
import { getQuestion, isBlindMode, isPositive, state } from "./session.js";

const EXPOSURE_MESSAGE =
  "You have seen the model's answers for this record, so a new label does not count as blind.";

// Replaced for each record, so that a late response for an earlier record can be detected.
let currentViewer = { key: null, captions: [], imageIndex: 0 };

export function renderRecord() {
  const { record, text, is_image, error, kept_cells = [], same_id_count } = state.view.case;
  const { is_exposed, exposed_questions = [], same_text_count } = state.view.case;
  const copies = `${formatCount(same_text_count - 1)} other record${same_text_count > 2 ? "s" : ""}`;
  $("record-id").textContent = record.id || "No id";
  setChildren(
    $("record-tags"),
    isBlindMode() && createElement("span.tag", {}, "Model answers hidden"),
    same_id_count > 1 &&
      createElement("span.tag.warn", {}, `${same_id_count} records have this id`),
    same_text_count > 1 &&
      createElement("span.tag.warn", {}, `Labels also apply to ${copies} with the same text`),
    kept_cells.map(([name, cell]) => cell && createElement("span.tag", {}, `${name}: ${cell}`)),
  );
  const names = exposed_questions.map(formatName).join(", ");
  const listedMessage = names && `Explore has listed this record, so a new label does not count as blind for: ${names}.`;
  showMessage("record-notice", is_exposed ? EXPOSURE_MESSAGE : listedMessage);
  $("text").hidden = is_image;
  $("figure").hidden = !is_image;
  const key = JSON.stringify([record, state.context.mode]);
  const isNewRecord = key !== currentViewer.key;
  if (isNewRecord) {
    currentViewer = { key, record, captions: [], imageIndex: 0, questionName: null };
    showMessage("failure", error && `The model gave no answers. ${error}`);
  }
  if (is_image)
    renderImages(isNewRecord).catch((failure) => showMessage("failure", failure.message));
  else renderText(text ?? "", isNewRecord);
}

export const isRecordVisible = () => !state.view.case?.is_image || $("image").hasAttribute("src");

// `direction` is 1 or -1. A report scrolls by most of a page, and an image by one slice.
export async function scrollRecord(direction) {
  if ($("text").hidden) await moveSlice(direction);
  else $("text").scrollBy(0, direction * 0.8 * $("text").clientHeight);
}

function renderText(text, isNewRecord) {
  const marks = state.view.case.questions.flatMap(listMarks).filter((mark) => mark.span);
  if (!isNewRecord) rememberSelection();
  const marksKey = JSON.stringify(marks);
  if (marksKey !== currentViewer.marksKey) renderMarks(text, marks, isNewRecord);
  currentViewer.marksKey = marksKey;
  restoreSelection();
}

function renderMarks(text, marks, isNewRecord) {
  setChildren($("text"), highlightSpans(text, marks));
  if (isNewRecord) $("text").scrollTop = 0;
  const mark = $("text").querySelector("mark.value") ?? $("text").querySelector("mark.current");
  mark?.scrollIntoView({ block: "nearest" });
}

function listMarks({ name, prediction, annotations, is_pending }) {
  if (name === state.selectedName) {
    return [
      { span: prediction?.evidence_span, kind: "current" },
      { span: annotations.at(-1)?.span ?? prediction?.span, kind: "value" },
    ];
  }
  const isRelevant = is_pending || isPositive(name, prediction);
  return isRelevant ? [{ span: prediction?.evidence_span, kind: "other" }] : [];
}

// Returns the selected report text and its span in code points, or null if none is selected.
export function getTextSelection() {
  rememberSelection();
  return currentViewer.selection;
}

// The browser drops a selection when the marks are rendered again, or the focus enters a field.
export function rememberSelection() {
  if ($("text").contains(getSelection().anchorNode)) currentViewer.selection = readSelection();
}

export function clearSelection() {
  currentViewer.selection = null;
  getSelection().removeAllRanges();
}

function restoreSelection() {
  if (!currentViewer.selection || document.activeElement.matches("input")) return;
  getSelection().setBaseAndExtent(...currentViewer.selection.span.flatMap(findTextPosition));
}

// Converts an offset in code points to a text node of the report and a UTF-16 offset in it.
function findTextPosition(offset) {
  const walker = document.createTreeWalker($("text"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const characters = Array.from(walker.currentNode.data);
    if (offset <= characters.length) {
      return [walker.currentNode, characters.slice(0, offset).join("").length];
    }
    offset -= characters.length;
  }
}

function readSelection() {
  const selection = getSelection();
  const range = selection.rangeCount > 0 && selection.getRangeAt(0);
  if (!range || !$("text").contains(range.commonAncestorContainer)) return null;
  const prefix = range.cloneRange();
  prefix.selectNodeContents($("text"));
  prefix.setEnd(range.startContainer, range.startOffset);
  const text = range.toString().trim();
  const start = Array.from(prefix.toString()).length + range.toString().indexOf(text);
  return text ? { text, span: [start, start + Array.from(text).length] } : null;
}

async function renderImages(isNewRecord) {
  const viewer = currentViewer;
  if (isNewRecord) {
    URL.revokeObjectURL($("image").src);
    $("image").removeAttribute("src");
    $("caption").textContent = "Reading the image";
    viewer.captionsPromise = fetchJson("api/captions", { record: viewer.record });
  }
  viewer.captions = await viewer.captionsPromise.catch((error) =>
    viewer === currentViewer ? Promise.reject(error) : [],
  );
  if (viewer !== currentViewer || viewer.questionName === state.selectedName) return;
  const isFirstRender = viewer.questionName === null;
  viewer.questionName = state.selectedName;
  const evidence = getQuestion(state.selectedName)?.prediction?.evidence;
  const evidenceIndex = evidence ? findImageIndex(evidence, viewer.captions) : -1;
  if (evidenceIndex >= 0) await showImage(evidenceIndex);
  else if (isFirstRender) await showImage(Math.floor(countSlices() / 2) * countWindows());
}

// The evidence may name a montage of slices, as in "slices 5 to 8 of 30, lung window".
function findImageIndex(evidence, captions) {
  const montage = /^slices (\d+).*? (of \d+.*)$/.exec(evidence);
  return captions.indexOf(montage ? `slice ${montage[1]} ${montage[2]}` : evidence);
}

// Images are ordered by slice, and then by intensity window.
function countWindows() {
  const windows = currentViewer.captions.map((caption) => caption.replace(/^slice \d+/, ""));
  return new Set(windows).size || 1;
}

const countSlices = () => currentViewer.captions.length / countWindows();
const getSliceIndex = () => Math.floor(currentViewer.imageIndex / countWindows());
const getWindowIndex = () => currentViewer.imageIndex % countWindows();

export const showSlice = (sliceIndex, windowIndex = getWindowIndex()) =>
  showImage(sliceIndex * countWindows() + windowIndex);
export const moveSlice = (offset) => showSlice(getSliceIndex() + offset);
export const cycleWindow = () =>
  showSlice(getSliceIndex(), (getWindowIndex() + 1) % countWindows());

async function showImage(index) {
  const viewer = currentViewer;
  if (index < 0 || index >= viewer.captions.length) return;
  viewer.imageIndex = index;
  const png = await fetchBytes(
    "api/image",
    JSON.stringify({ record: viewer.record, image_index: index }),
  );
  if (viewer !== currentViewer || viewer.imageIndex !== index) return;
  if (!isRecordVisible()) delayAnswers();
  URL.revokeObjectURL($("image").src);
  $("image").src = URL.createObjectURL(new Blob([png], { type: "image/png" }));
  $("image").alt = viewer.captions[index] || "The image";
  $("caption").textContent = viewer.captions[index];
  $("slice").max = countSlices() - 1;
  $("slice").value = getSliceIndex();
  $("slice").hidden = countSlices() === 1;
  $("window").hidden = countWindows() < 2;
}

// The dialog in which an action is confirmed. It is bound to the row that was shown when it opened.

import { $, createElement, setChildren, showMessage } from "./dom.js";
import { createToken } from "./http.js";
import { formatAction, formatPatient, formatRequest } from "./follow-up-rendering.js";

export const ACTIONS = {
  close: { key: "c", name: "Close", description: "The follow-up was done, here or elsewhere." },
  dismiss: { key: "d", name: "Dismiss", description: "The follow-up is not needed, or the row is a mistake." },
  assign: { key: "a", name: "Assign", description: "An empty name removes the assignee." },
  reopen: { key: "r", name: "Reopen", description: "The follow-up is still needed." },
  undo: { key: "u", name: "Undo" },
};

const form = $("action-form");
// The row and the kind of the text in the form. The text is kept until it is saved.
let draftId = null;

// `saveAction` receives the fields of the request, closes the dialog, and resolves to whether it saved them.
// If it rejects, the dialog shows the error.
export function openActionDialog(kind, view, saveAction) {
  const { row, reports, completion_ids } = view;
  const { assignee, reason, completion_report_id: completion } = form.elements;
  const { name } = ACTIONS[kind];
  $("dialog-title").textContent = `${formatPatient(row)}: ${formatRequest(row)}`;
  $("dialog-evidence").textContent = row.evidence;
  $("dialog-description").textContent = describeAction(kind, view);
  $("dialog-submit").textContent = kind === "undo" ? name : `${name} the follow-up`;
  showMessage("dialog-error", null);
  if (draftId !== `${row.key} ${kind}`) [reason.value, assignee.value] = ["", row.assignee ?? ""];
  draftId = `${row.key} ${kind}`;

  const reportsById = new Map(reports.map((report) => [report.id, report]));
  const options = completion_ids.map((id) => {
    const { date, exam } = reportsById.get(id);
    return createElement("option", { value: id }, [date, exam, id].filter(Boolean).join(" · "));
  });
  setChildren(completion, createElement("option", { value: "" }, "No report in this archive"), options);
  completion.value = completion_ids.includes(row.completion_report_id) ? row.completion_report_id : "";
  showField(assignee, kind === "assign");
  showField(reason, kind !== "undo");
  showField(completion, kind === "close" && options.length > 0);

  // A retry has the same token, so the server stores the action once.
  const token = createToken();
  let isSaving = false;
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isSaving) return;
    isSaving = true;
    try {
      const fields = [...new FormData(form)].filter(([, value]) => value);
      if (await saveAction({ ...Object.fromEntries(fields), kind, token, key: row.key, version: view.version })) {
        draftId = null;
      }
    } catch (error) {
      showMessage($("dialog").open ? "dialog-error" : "error", error.message);
    }
    isSaving = false;
  };
  $("dialog").showModal();
  assignee.select();
}

function describeAction(kind, { row, history }) {
  const { description } = ACTIONS[kind];
  if (kind === "undo") return `This undoes the action of ${history.at(-1).reviewer}: ${formatAction(history.at(-1))}.`;
  if (["done", "closed", "dismissed"].includes(row.status) || (kind !== "close" && kind !== "dismiss")) return description;
  if (!row.next_step || (kind === "dismiss" && row.next_step === "repeat")) {
    return `${description} No further row follows from this recommendation, even if it says to repeat the examination.`;
  }
  return `${description} Step ${row.step + 1} of this schedule then gets its own row.`;
}

function showField(field, isShown) {
  field.parentElement.hidden = field.disabled = !isShown;
}

// The second click of a double click that opened the dialog may land on either button.
form.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
$("dialog-cancel").addEventListener("click", ({ detail }) => detail > 1 || $("dialog").close());

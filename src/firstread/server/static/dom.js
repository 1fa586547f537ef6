// DOM and formatting helpers. Strings become text nodes only, so report text is never parsed as HTML.

export const $ = (id) => document.getElementById(id);

// `selector` is a tag with optional classes, such as "span.tag.warn". A function in `attributes` is an event listener.
export function createElement(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  setChildren(node, children);
  return node;
}

// Nested arrays are flattened, and falsy children are skipped.
export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

export const formatCount = (count) => count.toLocaleString("en");

const NAME_REPLACEMENTS = [
  [/_/g, " "],
  [/\b(bi|lung|pi|li|ti) ?rads\b/g, (_, system) => `${system === "lung" ? "Lung" : system.toUpperCase()}-RADS`],
  [/\b(ct|mri|pet|ett|ngt|cvc|copd)\b/g, (acronym) => acronym.toUpperCase()],
  [/\bswan ganz\b/g, "Swan-Ganz"],
  [/\bfollow up\b/g, "follow-up"],
  [/ (mm|cm|months)$/, " ($1)"],
  [/^./, (first) => first.toUpperCase()],
];

// Returns an identifier as a label, such as "BI-RADS" for "birads" or "Largest nodule (mm)" for "largest_nodule_mm".
export const formatName = (name) => NAME_REPLACEMENTS.reduce((label, pair) => label.replace(...pair), name);

// Rounding must not make a probability look certain.
export function formatPercent(fraction) {
  if (fraction > 0 && fraction < 0.005) return "<1%";
  return fraction < 1 && fraction >= 0.995 ? ">99%" : `${Math.round(100 * fraction)}%`;
}

export function createBar(fraction) {
  const filled = createElement("span");
  filled.style.width = `${100 * fraction}%`;
  return createElement("span.bar", { "aria-hidden": "true" }, filled);
}

// Returns `text` as strings and <mark> elements. Each highlight is {span, kind}, where `kind` is a CSS class.
// Spans count code points, as Python does, and not UTF-16 units.
export function highlightSpans(text, highlights) {
  if (!highlights.length) return [text];
  const characters = Array.from(text);
  const boundaries = [...new Set([0, characters.length, ...highlights.flatMap(({ span }) => span)])];
  boundaries.sort((a, b) => a - b);
  return boundaries.slice(1).map((end, index) => {
    const start = boundaries[index];
    const classes = highlights.filter(({ span }) => span[0] <= start && end <= span[1]).map(({ kind }) => kind);
    const segment = characters.slice(start, end).join("");
    return classes.length ? createElement(["mark", ...classes].join("."), {}, segment) : segment;
  });
}

export function focusField(field) {
  field?.focus();
  field?.select();
}

// An empty `message` hides the element.
export function showMessage(id, message) {
  $(id).textContent = message ?? "";
  $(id).hidden = !message;
}

// Resolves with the entered text. The dialog reopens if it is dismissed without a value.
export function promptForText({ title, description, value = "", ...attributes }) {
  return new Promise((resolve) => {
    const input = createElement("input", { required: "", "aria-label": title, ...attributes });
    input.value = value;
    let isSubmitted = false;
    const submit = (event) => {
      event.preventDefault();
      isSubmitted = true;
      dialog.close();
      dialog.remove();
      resolve(input.value.trim());
    };
    const form = createElement(
      "form",
      { submit },
      createElement("h2", {}, title),
      createElement("p.muted", {}, description),
      createElement("div.row", {}, input, createElement("button.primary", {}, "Continue")),
    );
    const reopenDialog = () => isSubmitted || dialog.showModal();
    const dialog = createElement("dialog", { "aria-label": title, close: reopenDialog }, form);
    document.body.append(dialog);
    dialog.showModal();
    focusField(input);
  });
}

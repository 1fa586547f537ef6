// Fictional texts and questions to start from, chosen so that the first request has answers to show.

const CHEST = `FINDINGS: The heart is mildly enlarged. There is a small left pleural effusion with left basilar atelectasis. \
A 7 mm nodule is seen in the right upper lobe. No pneumothorax.

IMPRESSION: Cardiomegaly and a small left pleural effusion.`;
const SPANISH_CHEST = `HALLAZGOS: Cardiomegalia. Pequeño derrame pleural izquierdo con atelectasia basal. No hay neumotórax.`;
const FOLLOW_UP = `COMPARISON: Chest CT of March 14, 2024.

FINDINGS: A 7 mm solid nodule in the right upper lobe measured 5 mm before. No pleural effusion.

IMPRESSION: Growing lung nodule. Recommend a follow-up chest CT in 6 months.`;

// By the name of a built-in task or a shipped specialist.
const TEXTS = new Map(Object.entries({
  "cxr-es": SPANISH_CHEST,
  "chest-es": SPANISH_CHEST,
  "follow-up": FOLLOW_UP,
  "follow-up-en-es": FOLLOW_UP,
  "whole-body": `FINDINGS: Hepatic steatosis. Several gallstones. A 5 mm stone in the left ureter causes mild hydronephrosis. \
The appendix is normal. No bowel obstruction.`,
  rads: `FINDINGS: A new 9 mm solid nodule in the left lower lobe.\n\nIMPRESSION: Lung-RADS 4B.`,
  communication: `IMPRESSION: Large right pneumothorax. This result was discussed with Dr. Okafor by telephone at 14:05 on March 14, 2024.`,
  "device-mri-safety": `Implantable pacemaker with a titanium case. It may be scanned at 1.5 T under the conditions in its manual.`,
}));

const QUESTIONS = {
  effusion: { type: "finding", name: "pleural effusion" },
  pneumothorax: { type: "finding", name: "pneumothorax" },
  heart: { type: "choice", instructions: "What is the size of the heart?", criteria: { normal: null, enlarged: null } },
  nodule_size: { type: "number", instructions: "How large is the nodule?", unit: "mm" },
};

// `name` is that of the selected task or model. A task of the user's findings gets a text that names them.
export function getStarterText(name, task) {
  if (TEXTS.has(name)) return TEXTS.get(name);
  const findings = Object.values(task?.questions ?? {}).filter(({ type }) => type === "finding");
  if (!findings.length) return CHEST;
  const [first, ...others] = findings;
  const change = { new: "new", worse: "worsening", stable: "stable", better: "improving" }[first.change?.[0]];
  const description = [change, first.side, first.name].filter(Boolean).join(" ");
  const denial = others.length ? ` No ${others.at(-1).name}.` : "";
  return `FINDINGS: The study shows ${description}.${denial}`;
}

export function getStarterQuestions(model) {
  if (!model.question_types.length) {
    return Object.fromEntries(model.fitted_questions.map((question, index) => [`question_${index + 1}`, question]));
  }
  // An image can be asked a decision only, and the request would fail with a value question.
  const isOffered = ({ type }) => model.question_types.includes(type) && !(model.sees_images && type === "number");
  return Object.fromEntries(Object.entries(QUESTIONS).filter(([, question]) => isOffered(question)));
}

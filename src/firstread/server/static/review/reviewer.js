// The reviewer's name. Every view of a tab shares it, and a new tab proposes the last one.

import { promptForText } from "./dom.js";

const STORAGE_KEY = "reader";

// Returns null until a name has been entered in this tab.
export const getReviewer = () => sessionStorage.getItem(STORAGE_KEY);

export const requireReviewer = async () => getReviewer() ?? promptForReviewer();

export async function promptForReviewer() {
  const reviewer = await promptForText({
    title: "Your name",
    description: "It is stored with everything that you save, with the time.",
    value: localStorage.getItem(STORAGE_KEY) ?? "",
    maxlength: 80,
    pattern: "[^;]*[^;\\s][^;]*",
  });
  localStorage.setItem(STORAGE_KEY, reviewer);
  sessionStorage.setItem(STORAGE_KEY, reviewer);
  return reviewer;
}

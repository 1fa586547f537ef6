// Requests to the page's origin. The API key is prompted for, kept for this tab, and sent only in a header.

import { promptForText } from "./dom.js";

export class NetworkError extends Error {}

// Concurrent requests share one prompt.
let pendingKeyPrompt = null;

// Returns an idempotency key for a request that writes. `randomUUID` needs HTTPS or loopback.
export const createToken = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

export const hasApiKey = () => Boolean(sessionStorage.getItem("key"));

// Resolves with an ArrayBuffer, since a Blob costs extra round trips through the browser's main process.
export async function fetchBytes(path, body, extraHeaders = {}) {
  for (;;) {
    const key = sessionStorage.getItem("key");
    const headers = { "Content-Type": "application/json", ...extraHeaders };
    if (key) headers.Authorization = `Bearer ${key}`;
    let response, content;
    try {
      response = await fetch(path, { method: body ? "POST" : "GET", headers, body });
      content = await response.arrayBuffer();
    } catch {
      throw new NetworkError("The server does not respond.");
    }
    if (response.ok) return content;
    const detail = await parseJson(content).then((error) => error.detail, () => null);
    if (detail?.error_type !== "authentication_error") {
      throw new Error(formatErrorDetail(detail) ?? `The server answered with status ${response.status}.`);
    }
    pendingKeyPrompt ??= promptForText({
      title: "API key",
      description: key ? "That key is wrong." : "The server was started with FIRSTREAD_API_KEY.",
      type: "password",
      pattern: "[ -~]+",
    });
    sessionStorage.setItem("key", await pendingKeyPrompt);
    pendingKeyPrompt = null;
  }
}

// `body` is an object, a JSON string, or undefined for a GET request.
export async function fetchJson(path, body, headers) {
  return parseJson(await fetchBytes(path, typeof body === "object" ? JSON.stringify(body) : body, headers));
}

const parseJson = async (content) => JSON.parse(new TextDecoder().decode(content));

function formatErrorDetail(detail) {
  if (!Array.isArray(detail)) return detail?.message ?? detail;
  return detail.map(({ loc, msg }) => `${loc.slice(1).join(".")}: ${msg}`).join(" ");
}

// Formats a request as JSON, curl or Python. The code reads the API key from the environment and never contains it.

const PYTHON_LITERALS = { null: "None", true: "True", false: "False" };

// JSON's escapes mean the same in Python, so only these three literals differ.
export function serializeValue(value, literals = {}, indent = "") {
  if (value === null || typeof value !== "object") {
    return literals[JSON.stringify(value)] ?? JSON.stringify(value);
  }
  const innerIndent = `${indent}    `;
  const isList = Array.isArray(value);
  const pairs = value instanceof Map ? [...value] : Object.entries(value);
  const lines = pairs
    .filter(([, item]) => item !== undefined)
    .map(([key, item]) => `${innerIndent}${isList ? "" : `${JSON.stringify(key)}: `}${serializeValue(item, literals, innerIndent)}`);
  const [open, close] = isList ? "[]" : "{}";
  return lines.length ? `${open}\n${lines.join(",\n")}\n${indent}${close}` : open + close;
}

const quoteForShell = (text) => `'${text.replaceAll("'", "'\\''")}'`;

// A quoted here-document expands nothing, and has no limit on its size as an argument has. No line
// of JSON can equal its delimiter.
export function formatCurl({ url, body }, needsKey) {
  const lines = [
    `curl ${quoteForShell(url)}`,
    "-H 'Content-Type: application/json'",
    ...(needsKey ? ['-H "Authorization: Bearer $FIRSTREAD_API_KEY"'] : []),
    "--data-binary @- <<'JSON'",
  ];
  return `${lines.join(" \\\n  ")}\n${serializeValue(body)}\nJSON\n`;
}

export function formatPython({ url, body }, needsKey) {
  return [
    "import json",
    ...(needsKey ? ["import os"] : []),
    "from urllib.request import Request, urlopen",
    "",
    `body = ${serializeValue(body, PYTHON_LITERALS)}`,
    'headers = {"Content-Type": "application/json"}',
    ...(needsKey ? ['headers["Authorization"] = "Bearer " + os.environ["FIRSTREAD_API_KEY"]'] : []),
    `request = Request(${JSON.stringify(url)}, json.dumps(body).encode(), headers)`,
    "with urlopen(request) as response:",
    "    print(json.dumps(json.load(response), indent=2))",
    "",
  ].join("\n");
}

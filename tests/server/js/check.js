// Calls two running servers through TypeSafe's JavaScript SDK, and prints one set of answers.
import assert from "node:assert/strict";
import * as sdk from "@typesafe-ai/sdk";

const [baseURL, authenticatedURL, state] = process.argv.slice(2);
const sentHeaders = [];
const recordingFetch = (url, settings) => {
  sentHeaders.push(new Headers(settings.headers));
  return fetch(url, settings);
};
const client = new sdk.TypeSafeClient({ baseURL, apiKey: "any", fetch: recordingFetch, timeout: 120_000 });
const questions = {
  billing: sdk.noul("Is this about billing?"),
  tone: sdk.choice("What is the tone?", { angry: "Upset", calm: null }),
  urgency: sdk.score("How urgent is it?", ["low", { level: "high" }]),
};

const { data, requestId } = await client.systemOne({ state, questions }).withResponse();
assert.equal(sentHeaders.at(-1).get("content-encoding"), "zstd");
assert.ok(requestId);
assert.ok((await client.models.list()).some((model) => model.name === "jev-latest"));

const assertRejected = (request, errorType, pattern) =>
  assert.rejects(client.systemOne(request), (error) => error instanceof errorType && pattern.test(error.message));
await assertRejected({ state, questions, model: "other" }, sdk.BadRequestError, /Unknown model/);
await assertRejected({ state, questions: { where: sdk.box("Where?") } }, sdk.BadRequestError, /box/);
const unknownKey = { q: { type: "noul", instructions: "Is it?", colour: "red" } };
await assertRejected({ state, questions: unknownKey }, sdk.UnprocessableEntityError, /colour/);
const photo = sdk.image(new Uint8Array([0x89, 0x50, 0x4e, 0x47, 13, 10, 26, 10]));
await assertRejected({ state: { state, photo }, questions }, sdk.BadRequestError, /text only/);
assert.match(sentHeaders.at(-1).get("content-type"), /^multipart/);
assert.equal(sentHeaders.at(-1).get("content-encoding"), "zstd");

const wrongKeyClient = new sdk.TypeSafeClient({ baseURL: authenticatedURL, apiKey: "wrong" });
await assert.rejects(wrongKeyClient.models.list(), sdk.AuthenticationError);
console.log(JSON.stringify(data));

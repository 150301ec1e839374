// A user's page, on the class behind useChat. Its requests go to the workers in turn. It prints what the page showed.
import * as ai from "ai";

const workers = process.argv.slice(2);
let sent = 0;
const get = (token, path, options = {}) =>
  fetch(`${workers[sent++ % workers.length]}${path}`, {
    ...options,
    headers: { "content-type": "application/json", ...options.headers, authorization: `Bearer ${token}` },
  });
const json = async (token, path, body) =>
  (await get(token, path, body && { method: "POST", body: JSON.stringify(body) })).json();
const until = async (check) => {
  while (!(await check())) await new Promise((resolve) => setTimeout(resolve, 10));
};

async function load(token, id) {
  const api = "/ai/ai-sdk/chat";
  const state = {
    status: "ready",
    messages: await json(token, `${api}/${id}/messages`),
    pushMessage: (message) => state.messages.push(message),
    popMessage: () => state.messages.pop(),
    replaceMessage: (index, message) => (state.messages[index] = structuredClone(message)),
    snapshot: structuredClone,
  };
  if (state.messages.length) await ai.validateUIMessages({ messages: state.messages });
  const transport = new ai.DefaultChatTransport({ api, fetch: (path, options) => get(token, path, options) });
  const chat = new (class extends ai.AbstractChat {})({ id, state, transport });
  await chat.resumeStream();
  return chat;
}

const shown = (chat) =>
  chat.error?.message ?? chat.messages.map((each) => each.parts.map((part) => part.text ?? part.state ?? "").join(""));
const seen = {};

let chat = await load("t1", "first");
for (const text of ["one", "two", "three"]) await chat.sendMessage({ text });
await chat.sendMessage({ text: "other", messageId: chat.messages[2].id });
seen.edited = shown(chat);
chat = await load("t1", "first");
await chat.regenerate();
seen.regenerated = shown(chat);

chat = await load("t1", "second");
const answer = chat.sendMessage({ text: "slow 80" });
await until(() => shown(chat)[1]?.includes("w3 "));
await chat.stop();
await answer;
seen.left = shown(chat);
seen.reloaded = shown(await load("t1", "second"));

chat = await load("t1", "third");
await chat.sendMessage({ text: 'call refund {"order": 7}' });
seen.waiting = shown(chat);
seen.othersWaiting = await json("t4", "/ai/runs/waiting");
const [run] = await json("t2", "/ai/runs/waiting");
await json("t2", "/ai/runs/resume", { run_id: run.run_id, answers: { [run.requests[0].id]: true } });
seen.approved = shown(await load("t1", "third"));

await (await load("t3", "first")).sendMessage({ text: "of bolt" });
seen.sidebars = [];
for (const token of ["t1", "t3"]) seen.sidebars.push((await json(token, "/ai/conversations/list")).map((each) => each.title));
console.log(JSON.stringify(seen));

// Calls the service's public routes. Addresses are relative, so a proxy's path prefix is kept.
import { noted } from "./notices.js";

const ROOT = new URL("../../../", import.meta.url);
export const address = (path) => new URL(path, ROOT).href;

/** `me` is the reply of /me, or null while nobody is signed in. The rest comes from /readyz. */
export const access = { required: false, ways: [], signedIn: false, me: null };
/** Has the provider confirm a session that has lapsed, and resolves to whether it did. */
access.confirm = async () => false;

/** `status` is 0 when no reply came. */
export class ServiceError extends Error {
  constructor(status, code, message = "", retryAfter = 0, doubts = []) {
    super(message);
    Object.assign(this, { status, code, retryAfter, doubts });
  }
}

export async function get(path, { accept = [] } = {}) {
  const response = await send(path, { signal: AbortSignal.timeout(120_000) });
  if (!response.ok && !accept.includes(response.status)) throw await refusal(response);
  return response.json().then(noted, () => Promise.reject(new ServiceError(0, "unreachable")));
}

export async function post(path, key) {
  const response = await send(path, { method: "POST", signal: AbortSignal.timeout(30_000) }, key);
  if (!response.ok) throw await refusal(response);
  return response.json().then(noted, () => Promise.reject(new ServiceError(0, "unreachable")));
}

export async function getText(path) {
  const response = await send(path, { signal: AbortSignal.timeout(120_000) });
  if (!response.ok) throw await refusal(response);
  return response.text().catch(() => Promise.reject(new ServiceError(0, "unreachable")));
}

/** Sends `body` as JSON. Aborting `signal` cancels the work. */
export async function request(method, path, body, signal = AbortSignal.timeout(120_000)) {
  const response = await send(path, { method, body: JSON.stringify(body), signal });
  if (!response.ok) throw await refusal(response);
  if (response.status === 204) return null;
  return response.json().then(noted, () => Promise.reject(new ServiceError(0, "unreachable")));
}

/** Resolves to a Blob, and only once all of it has arrived. The service has the deadline. */
export async function postForFile(path, body, signal) {
  const response = await send(path, { method: "POST", body: JSON.stringify(body), signal });
  if (!response.ok) throw await refusal(response);
  return response.blob().catch(() => Promise.reject(new ServiceError(0, "interrupted")));
}

export async function postForm(path, form, signal) {
  const response = await send(path, { method: "POST", body: form, signal });
  if (!response.ok) throw await refusal(response);
  return response.json().then(noted, () => Promise.reject(new ServiceError(0, "unreachable")));
}

/** What is gone already needs no deleting. */
export const remove = (path) =>
  request("DELETE", path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));

/** Yields each `data` event. Aborting `signal` closes the connection, which cancels the work. */
export async function* stream(path, body, signal) {
  const response = await send(path, { method: "POST", body: JSON.stringify(body), signal });
  if (!response.ok) throw await refusal(response);
  for await (const { event, data } of serverEvents(response.body)) {
    if (event === "end") return;
    if (event === "data") yield noted(JSON.parse(data));
    if (event === "error") {
      const { status_code, code, message, retry_after, doubts } = noted(JSON.parse(data));
      throw new ServiceError(status_code, code, message, retry_after, doubts);
    }
  }
  throw new ServiceError(0, "interrupted");
}

/** A request that was refused unread, for want of a confirmation, waits for one and goes again. */
async function send(path, options, key) {
  const response = await sendOnce(path, options, key);
  // Only the page itself asks for /me, and that must not interrupt the person.
  if (response.status !== 401 || path === "me") return response;
  const { code } = await response.clone().json().catch(() => ({}));
  if (code !== "confirmation_needed") return response;
  const stopped = new Promise((resolve) => options.signal?.addEventListener("abort", () => resolve()));
  return (await Promise.race([access.confirm(), stopped])) ? sendOnce(path, options, key) : response;
}

async function sendOnce(path, options, key) {
  const headers = {
    // If someone else has signed in meanwhile, this page's history must not go out as theirs.
    ...(access.me && !key && { "X-AskServe-Caller": access.me.id }),
    // Tells a sign-in proxy to answer 401, and not with its own page.
    "X-Requested-With": "XMLHttpRequest",
    "X-AskServe-Notices": "true",
    ...(typeof options.body === "string" && { "Content-Type": "application/json" }),
    ...(key && { Authorization: `Bearer ${key}` }),
  };
  try {
    return await fetch(address(path), { ...options, headers });
  } catch {
    throw new ServiceError(0, "unreachable");
  }
}

async function refusal(response) {
  // A proxy's error page is not JSON.
  const { detail, code, doubts } = await response.json().then(noted, () => ({}));
  if (code === "caller_changed") dispatchEvent(new Event("callerchange"));
  const message = typeof detail === "string" ? detail : `HTTP ${response.status}`;
  const wait = +response.headers.get("Retry-After");
  return new ServiceError(response.status, code, message, wait, doubts);
}

async function* serverEvents(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let fields = {};
  for (;;) {
    // A broken connection reads as an early end, which the caller reports.
    const { done, value } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines) {
      const [, name, text] = line.match(/^(event|data): ?(.*?)\r?$/s) ?? [];
      if (name) fields[name] = (fields[name] ?? "") + text;
      else if (!line.trim()) {
        yield fields;
        fields = {};
      }
    }
  }
}

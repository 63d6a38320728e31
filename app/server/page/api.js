// The server's HTTP API.

import { byId, el } from "./dom.js";

const UNREACHABLE = "Storedesk can't be reached. Check that the server is running, then try again.";

let signingIn = null;

export async function request(path, { body, method = body ? "POST" : "GET", signal } = {}) {
  const token = sessionStorage.getItem("token");
  const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`api/${path}`, { method, headers, signal, body: sent }).catch(lost);
  if (response.status === 401) {
    await signIn(token);
    return request(path, { body, method, signal });
  }
  if (response.ok) return response;
  const failure = await response.json().catch(() => null);
  const message = failure?.error?.message ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, param: failure?.error?.param });
}

export const json = async (path, options) => (await request(path, options)).json();

/** A turn's events. EventSource can send neither a body nor a token. */
export async function* events(path, body, signal) {
  const response = await request(path, { body: { ...body, stream: true }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unread = "";
  while (true) {
    const { done, value } = await reader.read().catch(lost);
    if (done) lost();
    const lines = (unread + value).split("\n");
    unread = lines.pop();
    for (const line of lines.filter((line) => line.startsWith("data: "))) {
      const event = JSON.parse(line.slice("data: ".length));
      if (event.type === "error") throw Object.assign(new Error(), event.error);
      yield event;
      if (event.type === "finished") return;
    }
  }
}

export async function download(path, body, name) {
  const response = await request(path, { body });
  save(await response.blob(), name ?? nameOf(response));
}

export const nameOf = (response) =>
  decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function signOut() {
  sessionStorage.clear();
  location.reload();
}

function lost(error) {
  throw error?.name === "AbortError" ? error : new Error(UNREACHABLE);
}

function signIn(refusedToken) {
  signingIn ??= new Promise((resolve) => {
    const [dialog, field] = [byId("sign-in"), byId("token")];
    byId("token-refused").hidden = !refusedToken;
    dialog.onclose = () => {
      sessionStorage.setItem("token", field.validity.valid ? field.value.trim() : "");
      field.value = "";
      signingIn = null;
      byId("sign-out").hidden = false;
      resolve();
    };
    dialog.showModal();
  });
  return signingIn;
}

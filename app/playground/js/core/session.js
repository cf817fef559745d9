// Who is signed in. The session is a cookie that scripts cannot read, shared by every tab.
import { access, address, get, post, ServiceError } from "./api.js";
import { forgetKept } from "./kept.js";
import { route } from "./route.js";
import { preferences } from "./storage.js";

/** The SQL agent's name: its route, and the kind of its conversations. */
export const SQL_AGENT = "sql-agent";

// Kept between visits, but one person's own.
const PERSONAL = ["glossary", "database", "drafts", "context"];
const otherTabs = new BroadcastChannel(address("session"));

export const may = (path) => access.me.routes.some((route) => `${path}/`.startsWith(`${route}/`));

/** Learns who this page is for. It stays theirs: any change of person loads the page anew. */
export async function identify() {
  let isLapsed = false;
  if (!access.required || access.signedIn) {
    access.me = await get("me").catch((error) => {
      if (error.status !== 401) throw error;
      isLapsed = error.code === "confirmation_needed";
      return null;
    });
  }
  if (isLapsed) {
    // Nothing is shown yet, so the page itself can go. The other tabs are still this person's.
    if (new URLSearchParams(location.search).has("failed")) return;
    signInWithProvider();
    return new Promise(() => {});
  }
  const id = access.me?.id ?? null;
  if (id && id !== preferences.get("owner", id)) await forgetPersonal();
  if (id) preferences.set("owner", id);
  otherTabs.postMessage(id);
  otherTabs.onmessage = ({ data }) =>
    data === id ? dispatchEvent(new Event("samecaller")) : startOver();
}

export async function refresh() {
  access.me = await get("me").catch(() => access.me);
  dispatchEvent(new Event("accountchange"));
}

export async function signInWithKey(key) {
  await post("sign-in", key);
  const { signed_in } = await get("readyz", { accept: [503] });
  if (!signed_in) throw new ServiceError(0, "no_cookies");
  startOver();
}

export function signInWithProvider() {
  const next = wantedPage() ?? `playground${location.hash}`;
  location.assign(address(`sign-in?${new URLSearchParams({ next })}`));
}

export async function signOut() {
  // 401 is a sign-in proxy's, whose own session has ended already.
  const { url } = await post("sign-out").catch((error) => {
    if (error.status !== 401) throw error;
    return {};
  });
  await forgetPersonal();
  history.replaceState(null, "", location.pathname + route().view);
  otherTabs.postMessage(null);
  startOver(access.me?.signed_in_with !== "key_session" && url);
}

/** The service's page that sent the visitor here to sign in, if any. */
export function wantedPage() {
  const next = new URLSearchParams(location.search).get("next") ?? "";
  return /^(docs|(\w[\w.+$-]*\/)+playground\/)$/.test(next) ? next : null;
}

function forgetPersonal() {
  for (const name of [...PERSONAL, "owner"]) preferences.set(name, null);
  return forgetKept();
}

// Leaving the page drops all that it shows and closes every connection, which stops the runs.
function startOver(url) {
  document.body.replaceChildren();
  if (url) location.replace(url);
  else location.reload();
}

addEventListener("callerchange", () => startOver());
// The Back button may bring back a page that was frozen while someone else signed in.
addEventListener("pageshow", (event) => event.persisted && access.required && startOver());

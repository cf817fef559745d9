// The address's fragment names a view, and perhaps a record in it: #data/ID.
export function route() {
  const [view, id = ""] = location.hash.split("/");
  try {
    return { view, id: decodeURIComponent(id) };
  } catch {
    return { view, id };
  }
}

export const hashOf = (view, id) => (id ? `${view}/${encodeURIComponent(id)}` : view);

/** Unlike following a link, this has shown the view when it returns. */
export function go(hash, { replace = false } = {}) {
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new Event("hashchange"));
}

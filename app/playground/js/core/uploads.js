// Changes to an upload. Whatever shows it hears of them as `uploadchange`.
import { postForm, request } from "./api.js";

// Its files are read again, perhaps after those of another.
const CHANGE_MS = 300_000;

export const isUpload = (database) => /^upload-[0-9a-f]{24}$/.test(database);

/** `change` has `name`, or `reading`, a merge patch. Resolves to the upload as it then is. */
export const changeUpload = (id, change) =>
  request("PATCH", `uploads/${id}`, change, AbortSignal.timeout(CHANGE_MS)).then(announced);

export const addToUpload = (id, files) => sendFiles(`uploads/${id}/files`, files).then(announced);

export function sendFiles(path, files, signal) {
  const form = new FormData();
  for (const file of files) form.append("file", file);
  return postForm(path, form, signal);
}

/** Each choice in a reading, as the keys that lead to it and its value. */
export const choicesIn = (reading, keys = []) =>
  Object.entries(reading).flatMap(([key, value]) =>
    typeof value === "object" ? choicesIn(value, [...keys, key]) : [[[...keys, key], value]],
  );

/** The patch that sets one value. */
export const patchAt = (keys, value) => keys.reduceRight((inner, key) => ({ [key]: inner }), value);

function announced(upload) {
  dispatchEvent(new CustomEvent("uploadchange", { detail: upload }));
  return upload;
}

// Work that is too large for `preferences`, such as a file and its translation. It is one
// person's own. A browser that blocks this storage forgets the work on reload.
import { access } from "./api.js";
import { preferences } from "./storage.js";

const STORE = "work";
let database;

const settled = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

function open() {
  const request = indexedDB.open("askserve");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  return settled(request);
}

/** Resolves to the result of the request that `work` makes, once that is on disk. */
async function transact(mode, work) {
  try {
    const transaction = (await (database ??= open())).transaction(STORE, mode);
    const request = work(transaction.objectStore(STORE));
    transaction.commit();
    await new Promise((resolve) => (transaction.oncomplete = transaction.onabort = resolve));
    return request?.result;
  } catch {
    return undefined;
  }
}

// A tab that has missed a change of person must neither read nor leave anything.
export const isOwn = () => preferences.get("owner") === access.me.id;

export const keepPersonal = (name, value) => isOwn() && preferences.set(name, value);

export const forgetKept = () => transact("readwrite", (store) => store.clear());

export class Kept {
  #isWriting = false;
  #isBehind = false;

  /** `read()` gives the value as it now is. */
  constructor(name, read) {
    Object.assign(this, { name, read });
  }

  async load() {
    const record = await transact("readonly", (store) => store.get(this.name));
    return record?.owner === access.me.id ? record.value : undefined;
  }

  /** Changes that come during a write share the next one. */
  async save() {
    this.#isBehind = true;
    if (this.#isWriting) return;
    this.#isWriting = true;
    while (this.#isBehind) {
      this.#isBehind = false;
      await transact("readwrite", (store) => {
        if (!isOwn()) return;
        // If the new value does not fit, the old one must not come back in its place.
        const request = store.put({ owner: access.me.id, value: this.read() }, this.name);
        store.transaction.addEventListener("abort", () =>
          transact("readwrite", (again) => again.delete(this.name)),
        );
        return request;
      });
    }
    this.#isWriting = false;
  }
}

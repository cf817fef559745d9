// Text that was typed and has not been saved by the service. It is one person's own.
import { isOwn } from "./kept.js";
import { preferences } from "./storage.js";

const MOST_KEPT = 50;

const kept = () => (isOwn() ? preferences.get("drafts", []) : []);

export const drafts = {
  get: (place) => new Map(kept()).get(place) ?? "",
  set(place, text) {
    const others = kept().filter(([each]) => each !== place);
    const all = text ? [...others, [place, text]] : others;
    if (isOwn()) preferences.set("drafts", all.slice(-MOST_KEPT));
  },
};

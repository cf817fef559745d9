// A translation, passage by passage, and the requests that make and change it.
import { stream } from "../core/api.js";
import { noted, noticeOf } from "../core/notices.js";
import { decoded, encoded } from "./document.js";

// More would not fit in a request. The service then goes by its memory.
const MOST_SENT_BYTES = 5 * 2 ** 20;
const WAITING = { status: "waiting", translation: "", reason: "" };

export class Result {
  name = "";
  passages = new Map();
  /** `text`, or `file` for a file. `isBuilt` is whether that holds every finished passage. */
  output = { text: "", isBuilt: false };
  draft = "";
  warnings = [];
  #revisions = Promise.resolve();

  /** `fields` are the request's, and `settings` the page's own account of them. */
  constructor(source, fields, settings) {
    Object.assign(this, { source, fields, settings });
  }

  static restored({ notices, ...kept }) {
    noted({ notices });
    return Object.assign(new Result(), kept);
  }

  /** With what it takes to say its texts in Chinese after a reload. */
  get kept() {
    const texts = this.#all.flatMap(({ where, reason }) => [where, reason]);
    const notices = [...new Set([...texts, ...this.warnings])].map(noticeOf).filter(Boolean);
    return { ...this, notices };
  }

  get done() {
    return this.#all.filter((passage) => passage.translation).length;
  }

  get isWhole() {
    return this.output.isBuilt && !this.output.problems;
  }

  /** Resolves once every change that was asked for has been made or refused. */
  get settled() {
    return this.#revisions;
  }

  isOf({ text, file }) {
    return this.source.text === text && this.source.file === file;
  }

  /** `carried` are passages of an earlier result that need no translating. */
  async translate(carried, signal, onChunk) {
    const earlier = new Map(carried.map((passage) => [passage.id, passage]));
    const output = await this.#send(finishedOf(carried), signal, (chunk) => {
      for (const passage of chunk.passages ?? []) {
        this.passages.set(passage.id, { ...WAITING, ...earlier.get(passage.id), ...passage });
      }
      this.#take(chunk.translations ?? []);
      this.draft = chunk.text ? "" : this.draft + (chunk.draft ?? "");
      this.output.text += chunk.text ?? "";
      onChunk(chunk);
    });
    [this.output, this.draft] = [output, ""];
  }

  /** Makes the output anew from what is finished, with any `edits` and passages to do `again`. */
  revise(change = {}, signal = undefined) {
    const revision = this.#revisions.then(async () => {
      const fields = { ...change, ...finishedOf(this.#all), translate_rest: false };
      const translations = [];
      const until = signal ?? AbortSignal.timeout(600_000);
      this.output = await this.#send(fields, until, (chunk) =>
        translations.push(...(chunk.translations ?? [])),
      );
      this.draft = "";
      this.#take(translations);
    });
    this.#revisions = revision.catch(() => {});
    return revision;
  }

  get #all() {
    return [...this.passages.values()];
  }

  async #send(more, signal, onChunk) {
    const { text, file } = this.source;
    const source = file ? { file: await encoded(file) } : { text };
    const input = { ...source, ...this.fields, ...more, review: true };
    const [texts, pieces] = [[], []];
    let problems = 0;
    for await (const chunk of stream("translate-file/stream", { input }, signal)) {
      this.name = chunk.name ?? this.name;
      this.warnings = chunk.warnings ?? this.warnings;
      problems += chunk.problems?.length ?? 0;
      if (chunk.text) texts.push(chunk.text);
      if (chunk.file) pieces.push(decoded(chunk.file));
      onChunk(chunk);
    }
    return { text: texts.join(""), file: file && new Blob(pieces), problems, isBuilt: true };
  }

  #take(translations) {
    for (const news of translations) {
      const passage = this.passages.get(news.id);
      // The service does not know where a passage that this page sent it came from.
      const isEcho =
        news.status === "remembered" && !news.reason && news.translation === passage?.translation;
      if (passage && !isEcho) Object.assign(passage, news);
    }
  }
}

function finishedOf(passages) {
  const pairs = passages
    .filter((each) => each.translation)
    .map((each) => [each.id, each.translation]);
  const fits = new Blob([JSON.stringify(pairs)]).size <= MOST_SENT_BYTES;
  return { finished: fits ? Object.fromEntries(pairs) : {} };
}

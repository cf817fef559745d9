// One request: its progress while it runs, then its error or what it cost.
import { stream } from "../core/api.js";
import { fill, h, isComposing } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { button } from "./controls.js";
import { errorNotice } from "./notices.js";
import { modelName } from "./service-status.js";
import { snippetButton } from "./snippets.js";

export class Run {
  element = h(".run");
  #activity = h("span", { role: "status" });
  #abort = new AbortController();

  /** `retry` is offered after an error or a stop. */
  constructor(route, input, retry) {
    Object.assign(this, { route, input, retry });
  }

  /** Streams the route. Resolves to whether the reply came whole. */
  read(onChunk, endpoint = "stream", options = {}) {
    return this.perform(async (signal) => {
      const body = { input: this.input, ...options };
      for await (const chunk of stream(`${this.route}/${endpoint}`, body, signal)) onChunk(chunk);
    });
  }

  /** As `read`, for any `work(signal)`. */
  async perform(work) {
    const started = performance.now();
    const elapsed = () => t("{n} s", { n: ((performance.now() - started) / 1000).toFixed(1) });
    const clock = h("span.clock");
    const ticker = setInterval(() => fill(clock, elapsed()), 100);
    fill(this.element, h(".progress", h("span.spinner"), this.#activity, clock));
    const { signal } = this.#abort;
    const onKey = (event) => isPlainEscape(event) && this.#isInFront() && this.stop();
    addEventListener("keydown", onKey);
    try {
      await work(signal);
      fill(this.element, this.#summary(elapsed()));
      return true;
    } catch (error) {
      const problem = !signal.aborted && errorNotice(error, this.retry);
      fill(this.element, problem, this.#summary(elapsed(), signal.aborted));
      return false;
    } finally {
      clearInterval(ticker);
      removeEventListener("keydown", onKey);
      dispatchEvent(new Event("runend"));
    }
  }

  /** For a reply that comes from the store, which knows neither its model nor its duration. */
  showPast(usage) {
    this.usage = usage;
    fill(this.element, this.#summary());
  }

  report(activity) {
    if (this.#activity.textContent !== String(activity)) fill(this.#activity, activity);
  }

  /** Adds a button to the line that follows the reply. */
  offer(button) {
    this.element.querySelector(".facts").after(button);
  }

  stop() {
    this.#abort.abort();
  }

  #isInFront() {
    return this.element.offsetParent && !document.querySelector("dialog[open]");
  }

  #summary(elapsed, stopped = false) {
    const { usage } = this;
    const split = usage && t("{input_tokens} in, {output_tokens} out", usage);
    const facts = [
      stopped && h("strong", t("Stopped")),
      elapsed && usage?.model_calls > 0 && h("span", modelName),
      elapsed && h("span", elapsed),
      usage?.total_tokens > 0 &&
        h("span", { title: split }, count(usage.total_tokens, "{n} token", "{n} tokens")),
      usage?.model_calls > 0 &&
        h("span", count(usage.model_calls, "{n} model call", "{n} model calls")),
    ];
    return h(
      ".summary",
      h(".facts", { role: "status" }, facts),
      stopped && this.retry && button("rotate-ccw", t("Try again"), this.retry, "quiet.retry"),
      this.input && snippetButton(this.route, this.input),
    );
  }
}

// Esc also ends a composition, closes a drawer and empties a search.
const isPlainEscape = (event) =>
  event.key === "Escape" &&
  !isComposing(event) &&
  !event.defaultPrevented &&
  !(event.target.type === "search" && event.target.value);

// One streamed request: its progress while it runs, then its error or what it cost.
import { stream } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, t } from "../core/i18n.js";
import { errorNotice } from "./notices.js";
import { modelName } from "./service-status.js";
import { snippetButton } from "./snippets.js";

export class Run {
  element = h(".run");
  #activity = h("span", { role: "status" });
  #abort = new AbortController();

  /** `retry` is offered beside an error. */
  constructor(route, input, retry) {
    Object.assign(this, { route, input, retry });
  }

  /** Resolves to whether the reply came whole. */
  async read(onChunk, endpoint = "stream", options = {}) {
    const started = performance.now();
    const elapsed = () => t("{n} s", { n: ((performance.now() - started) / 1000).toFixed(1) });
    const clock = h("span.clock");
    const ticker = setInterval(() => fill(clock, elapsed()), 100);
    fill(this.element, h(".progress", h("span.spinner"), this.#activity, clock));
    const { signal } = this.#abort;
    try {
      const body = { input: this.input, ...options };
      for await (const chunk of stream(`${this.route}/${endpoint}`, body, signal)) onChunk(chunk);
      fill(this.element, this.#summary(elapsed()));
      return true;
    } catch (error) {
      const problem = !signal.aborted && errorNotice(error, this.retry);
      fill(this.element, problem, this.#summary(elapsed(), signal.aborted));
      return false;
    } finally {
      clearInterval(ticker);
      dispatchEvent(new Event("runend"));
    }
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

  #summary(elapsed, stopped = false) {
    const { usage } = this;
    const split = usage && t("{input_tokens} in, {output_tokens} out", usage);
    const facts = [
      stopped && h("strong", t("Stopped")),
      usage?.model_calls > 0 && h("span", modelName),
      h("span", elapsed),
      usage?.total_tokens > 0 &&
        h("span", { title: split }, count(usage.total_tokens, "{n} token", "{n} tokens")),
      usage?.model_calls > 0 &&
        h("span", count(usage.model_calls, "{n} model call", "{n} model calls")),
    ];
    return h(
      ".summary",
      h(".facts", { role: "status" }, facts),
      snippetButton(this.route, this.input),
    );
  }
}

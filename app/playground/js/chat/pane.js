// A chat tab's conversations: the one that is shown, above the question box, and their list.
import { drafts } from "../core/drafts.js";
import { fill, h } from "../core/dom.js";
import { t } from "../core/i18n.js";
import { go, hashOf, route } from "../core/route.js";
import { SQL_AGENT } from "../core/session.js";
import { button } from "../ui/controls.js";
import { Composer } from "./composer.js";
import { ConversationList } from "./list.js";
import { Scrolling } from "./scrolling.js";
import { Thread } from "./thread.js";

const VIEWS = { [SQL_AGENT]: "#data", assistant: "#assistant" };

export class ChatPane {
  /** The one shown, and those that are still running or have turns that the store lacks. */
  threads = new Map();
  #log = h(".log");
  #back = h(".back");
  #scrolling;
  /** The turn whose question was put back in the box. */
  #givenBack = null;

  /** `createTurn(thread, question, database)` makes a Turn; `onShow(thread)` follows a switch. */
  constructor({ kind, welcome, placeholder, options, createTurn, onShow = () => {} }) {
    Object.assign(this, { kind, view: VIEWS[kind], welcome, createTurn, onShow });
    this.reset = button("plus", t("New conversation"), () => this.#startNew(), "quiet.compact");
    this.composer = new Composer({
      placeholder,
      options: [options, this.reset],
      onSend: () => this.ask(this.#takeText()),
      onStop: () => this.thread.stop(),
      onInput: () => {
        if (!this.composer.text) this.#givenBack = null;
        this.#keepDraft();
      },
    });
    welcome.append(this.#back);
    this.list = new ConversationList(this);
    this.scroller = h(".scroller", welcome, this.#log);
    this.element = h(".conversation", this.scroller, this.composer.element);
    this.#scrolling = new Scrolling(this, this.#log);
  }

  /** Shows the conversation that the address names, or a new one. */
  visit(id) {
    const left = this.thread;
    if (left && id === (left.hasAddress ? left.id : "")) return this.composer.fit();
    const known = this.threads.get(id);
    const thread = (this.thread = known ?? new Thread(this, id));
    this.threads.set(thread.id, thread);
    if (left) this.#leave(left);
    if (!known) this.#log.append(thread.element);
    if (!known && id) thread.load();
    thread.element.hidden = false;
    const wayBack = left?.title && hashOf(this.view, left.id);
    fill(this.#back, wayBack && h("a", { href: wayBack }, t("Back to “{title}”", left)));
    this.composer.text = this.draftOf(thread);
    this.#givenBack = null;
    this.loaded(thread);
    this.#scrolling.follow();
  }

  ask(question) {
    if (!this.thread.runs.size) this.add(this.createTurn(this.thread, question));
  }

  add(turn) {
    const { thread } = this;
    thread.add(turn);
    if (!thread.hasAddress) {
      drafts.set(this.#placeOf(thread), "");
      thread.hasAddress = true;
      go(hashOf(this.view, thread.id), { replace: true });
    }
    turn.start();
    this.#scrolling.follow();
    // The button that had the focus may be gone.
    if (!this.composer.element.contains(document.activeElement)) this.composer.focus();
  }

  /** A question that was put back in the box is asked as it stands there. */
  retry(turn) {
    const question = (this.#givenBack === turn && this.#takeText()) || turn.question;
    if (turn.isReplaceable && question === turn.question) this.thread.remove(turn);
    this.ask(question);
  }

  giveBack(turn) {
    if (turn.thread !== this.thread || this.composer.text) return;
    this.composer.text = turn.question;
    this.#givenBack = turn;
  }

  reuse({ question }) {
    const { text } = this.composer;
    this.composer.text = text && text !== question ? `${text}\n${question}` : question;
    this.#keepDraft();
    this.composer.input.focus();
  }

  restoreTurn(thread, saved) {
    const turn = this.createTurn(thread, saved.question, saved.database);
    turn.restore(saved);
    return turn;
  }

  draftOf(thread) {
    return drafts.get(this.#placeOf(thread));
  }

  loaded(thread) {
    if (thread !== this.thread) return;
    this.#refresh();
    this.list.mark();
    this.onShow(thread);
  }

  /** A request of `thread` has begun or ended. */
  changed(thread) {
    if (!this.threads.has(thread.id)) return;
    if (thread === this.thread) {
      this.#refresh();
      this.#keepDraft();
    } else if (this.draftOf(thread) === thread.turns.at(-1).question && thread.isDispensable) {
      drafts.set(this.#placeOf(thread), "");
    }
    this.list.follow(thread);
  }

  /** The address names a conversation of the other tab. */
  redirect(thread, kind) {
    if (thread !== this.thread || route().view !== this.view) return;
    go(this.view, { replace: true });
    go(hashOf(VIEWS[kind], thread.id), { replace: true });
  }

  forget(id) {
    const thread = this.threads.get(id);
    if (thread) {
      thread.stop();
      thread.title = "";
      if (thread === this.thread) go(this.view, { replace: true });
      this.#drop(thread);
    }
    drafts.set(hashOf(this.view, id), "");
    fill(this.#back);
  }

  #startNew() {
    go(this.view);
    this.composer.focus();
  }

  #leave(thread) {
    thread.element.hidden = true;
    // It is read again when it is next opened, with the rights of that moment.
    if (thread.isDispensable) this.#drop(thread);
  }

  #drop(thread) {
    this.threads.delete(thread.id);
    thread.element.remove();
  }

  #takeText() {
    const { text } = this.composer;
    this.composer.text = "";
    this.#givenBack = null;
    return text;
  }

  #placeOf(thread) {
    return hashOf(this.view, thread.hasAddress && thread.id);
  }

  // A reload stops a question that is under way, which then comes back as the draft.
  #keepDraft() {
    const { thread, composer } = this;
    const last = thread.turns.at(-1);
    const unanswered = last?.isUnanswered ? last.question : "";
    drafts.set(this.#placeOf(thread), composer.text ? composer.input.value : unanswered);
  }

  #refresh() {
    const { runs, hasAddress } = this.thread;
    this.composer.isBusy = runs.size > 0;
    this.welcome.hidden = hasAddress;
    this.reset.hidden = !hasAddress;
  }
}

// Where a conversation is scrolled to while it grows.
const NEAR = 8;

/**
 * The newest turn is followed, but never past its answer, until the reader scrolls away or handles
 * something. A result or SQL that they handle then stays in place, whatever changes above it.
 */
export class Scrolling {
  #isFollowing = true;
  #placed = 0;
  #held = null;

  constructor(pane, log) {
    const { scroller } = pane;
    Object.assign(this, { pane, scroller });
    scroller.addEventListener("scroll", () => this.#onScroll());
    const onHandle = ({ target }) => {
      this.#isFollowing = false;
      this.#hold(target.closest(".result, .sql"));
    };
    for (const handling of ["click", "input"]) {
      log.addEventListener(handling, onHandle, { capture: true });
    }
    new ResizeObserver(() => {
      this.#onResize();
      pane.composer.fit();
    }).observe(log);
  }

  follow() {
    this.#isFollowing = true;
    this.#held = null;
    this.scroller.scrollTop = this.#restingPlace();
    this.#placed = this.scroller.scrollTop;
  }

  #restingPlace() {
    const { scrollHeight, clientHeight, scrollTop } = this.scroller;
    const turn = this.pane.thread?.turns.at(-1);
    if (!turn) return 0;
    // A long question leaves most of the room to its answer.
    const question = this.#topOf(turn.element) - NEAR;
    const start = Math.max(question, this.#topOf(turn.body) - clientHeight / 4);
    return Math.max(0, Math.min(scrollHeight - clientHeight, scrollTop + start));
  }

  #topOf(element) {
    return element.getBoundingClientRect().top - this.scroller.getBoundingClientRect().top;
  }

  #hold(element) {
    const top = element && this.#topOf(element);
    const isInView = element && top < this.scroller.clientHeight && top + element.clientHeight > 0;
    this.#held = isInView ? { element, top } : null;
  }

  #onScroll() {
    const { scrollTop } = this.scroller;
    this.#hold(this.#held?.element);
    if (scrollTop === this.#placed) return;
    if (Math.abs(scrollTop - this.#restingPlace()) > NEAR) this.#isFollowing = false;
    else if (this.pane.thread.runs.size && !this.#held) this.#isFollowing = true;
    this.#placed = scrollTop;
  }

  #onResize() {
    const { element, top } = this.#held ?? {};
    if (element?.offsetParent) this.scroller.scrollTop += this.#topOf(element) - top;
    else if (this.#isFollowing && this.pane.thread?.turns.length) this.follow();
  }
}

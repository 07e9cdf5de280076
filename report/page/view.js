// What the reader chose. It is kept in the page's address, so that a reload, Back or a sent link gives the same view.
// A choice has the id of its control. The controls only show the view, and are never read back.

class View {
  #choices = new URLSearchParams();

  readAddress() {
    this.#choices = new URLSearchParams(location.hash.slice(1));
  }

  /** Empty if the reader has not chosen. */
  get(id) {
    return this.#choices.get(id) ?? "";
  }

  set(id, value) {
    if (value === "") this.#choices.delete(id);
    else this.#choices.set(id, value);
    this.#writeAddress();
  }

  reset() {
    this.#choices = new URLSearchParams();
    this.#writeAddress();
  }

  #writeAddress() {
    try {
      history.replaceState(null, "", `#${this.#choices}`);
    } catch {
      // A page inside a notebook has no address of its own.
    }
  }
}

const view = new View();

/** Fills a menu, and returns what it shows: the reader's choice for as long as that is among the values. */
function offer(id, values, fallback, nameOf = (value) => value) {
  const select = byId(id);
  select.replaceChildren(...values.map((value) => new Option(nameOf(value), value)));
  select.value = view.get(id) !== "" && values.includes(view.get(id)) ? view.get(id) : fallback;
  return select.value;
}

// Pieces of the page. Strings only ever become text nodes, so a name can never be markup.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

export const button = (text, onclick, disabled = false) => element("button", { type: "button", onclick, disabled }, text);
export const tag = (text, tone = "") => element("span", { className: `tag ${tone}` }, text);
export const sentence = (message) => `${message[0].toUpperCase()}${message.slice(1)}.`;
export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString()} ${count === 1 ? one : many}`;

export function when(time) {
  return element("time", { dateTime: time }, new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" }));
}

/** `tone` is good, bad or warn. */
export function banner(tone, title, text, ...more) {
  return element("div", { className: `banner ${tone}` }, element("h2", {}, title), text ? element("p", {}, text) : null, more);
}

export function refusal({ reason, message }, ...more) {
  return banner("warn", `Refused: ${reason}`, sentence(message), ...more);
}

export function picture(src, caption) {
  return src && element("figure", { className: "picture" }, element("img", { src, alt: caption }), element("figcaption", {}, caption));
}

export function table(headings, rows, empty) {
  if (!rows.length) return element("p", { className: "card empty" }, empty);
  const row = (cell) => (values) => element("tr", {}, values.map((value) => element(cell, {}, value)));
  const parts = [element("thead", {}, row("th")(headings)), element("tbody", {}, rows.map(row("td")))];
  return element("div", { className: "card table" }, element("table", {}, parts));
}

/** One section of the console. `act` runs one task at a time, and shows what it returns or why it failed. */
export class Page {
  constructor(root) {
    this.root = root;
    this.form = root.closest("form") ?? root.querySelector("form");
    this.pickers = [...root.querySelectorAll("sample-picker")];
    this.list = root.querySelector(".list");
  }

  value(name) {
    return this.form.elements[name].value;
  }

  onSubmit(task) {
    this.form.onsubmit = (event) => {
      event.preventDefault();
      this.act(task);
    };
  }

  show(...nodes) {
    this.root.querySelector(":scope > .result").replaceChildren(...nodes.flat(2).filter(Boolean));
  }

  async act(task) {
    if (this.root.ariaBusy) return;
    this.root.ariaBusy = "true";
    this.show(); // the last verdict must never pass for the next
    try {
      this.show(await task());
    } catch (error) {
      if (!error.reason) throw error;
      this.show(refusal(error));
    } finally {
      this.root.ariaBusy = null;
    }
  }
}

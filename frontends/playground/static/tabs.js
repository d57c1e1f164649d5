// A list of tabs, with the keyboard behaviour that WAI-ARIA gives them.

import { el, fill, set } from "./dom.js";

export class Tabs {
  #names;
  #buttons;
  #panel;

  /** `onSelect` is called when the user chooses a tab. */
  constructor(list, panel, names, onSelect) {
    const choose = (name) => {
      this.select(name);
      onSelect();
    };
    this.#names = names;
    this.#panel = panel;
    this.#buttons = names.map((name) =>
      set(el("button", name), { id: `tab-${name}`, role: "tab", onclick: () => choose(name) }),
    );
    fill(list, this.#buttons).onkeydown = (event) => {
      const index = names.indexOf(this.selected);
      const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: -1 }[event.key];
      if (to === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      choose(names.at(to % names.length));
      this.#buttons.at(to % names.length).focus();
    };
    this.select(names[0]);
  }

  /** An unknown name selects the first tab. */
  select(name) {
    const index = Math.max(this.#names.indexOf(name), 0);
    this.selected = this.#names[index];
    this.isDefault = index === 0;
    this.#buttons.forEach((button, position) =>
      set(button, { ariaSelected: position === index, tabIndex: position === index ? 0 : -1 }),
    );
    this.#panel.setAttribute("aria-labelledby", this.#buttons[index].id);
  }
}

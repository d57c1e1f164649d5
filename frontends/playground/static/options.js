// The controls for the API's arguments. A control that is at its default adds no argument.

import { byId, el, fill, set } from "./dom.js";

const TYPING_PAUSE_MS = 300;

// Each function makes a control. A list's first choice is the default.
const flag = () => set(el("input"), { type: "checkbox", value: "true" });
const number = (placeholder = "") => set(el("input"), { type: "number", min: 1, placeholder });
const text = (placeholder) => set(el("input"), { placeholder, spellcheck: false });
const choice = (first, ...others) =>
  el("select", new Option(first, ""), others.map((value) => new Option(value)));

// Each argument has its control, and a sentence that says what it does.
const GROUPS = {
  Card: {
    layout: [choice("auto", "compact", "large"), "Put the picture beside the text, or above it."],
    theme: [choice("auto", "light", "dark"), "Follow the reader's system, or fix the colours."],
    card: [flag(), "Give a link the card as its oEmbed html."],
  },
  Browser: {
    render: [choice("auto", "true", "false"), "Draw the page in a browser: if needed, always or never."],
    screenshot: [flag(), "Add a signed screenshot_url."],
  },
  Text: {
    words: [number(50), "End the description at the sentence nearest this many words."],
    chars: [number(), "Cut the description to this many characters."],
    lang: [text("pt-BR"), "Ask the site for this language."],
    content_format: [choice("html", "markdown", "text"), "The format of an article's content."],
  },
  Size: {
    maxwidth: [number(), "Shrink a player or a card to at most this width."],
    maxheight: [number(), "Shrink a player to at most this height."],
    width: [number(), "Scale a player or a card to this width."],
    height: [number(), "Scale a player to this height."],
  },
  Player: {
    autoplay: [flag(), "Make the player start by itself."],
    videosrc: [flag(), "Build a player from the page's own video tags."],
    nostyle: [flag(), "Drop the styling of players that this service builds."],
    frame: [flag(), "Wrap the embed in an iframe from api.frame_url."],
    secure: [flag(), "Load embeds over HTTPS, and images through /1/display."],
  },
  Images: {
    image_method: [choice("resize", "crop", "fill"), "How images are fitted to the size below."],
    image_width: [number(), "The width of images."],
    image_height: [number(), "The height of images."],
    image_grow: [flag(), "Let images be enlarged."],
    image_color: [text("000"), "The colour that fill pads with, in hex."],
    image_error_url: [text("https://"), "The image to show where one fails."],
  },
};

const form = byId("options-form");
fill(
  form,
  Object.entries(GROUPS).map(([legend, group]) =>
    el(
      "fieldset",
      el("legend", legend),
      Object.entries(group).map(([name, [control, title]]) =>
        set(el("label", el("code", name), set(control, { name })), { title }),
      ),
    ),
  ),
);
const controls = [...form.querySelectorAll("[name]")];

/** Returns the arguments that differ from their defaults. */
export function readOptions() {
  const entries = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export function writeOptions(params) {
  for (const control of controls) {
    const value = params.get(control.name) ?? "";
    if (control.type === "checkbox") control.checked = /^(true|1)$/i.test(value);
    else control.value = value;
    if (control.selectedIndex === -1) control.selectedIndex = 0;
  }
  showChosenOptions();
}

export function onOptionsChange(handle) {
  let timer;
  const changed = (delay) => {
    showChosenOptions();
    clearTimeout(timer);
    timer = setTimeout(handle, delay);
  };
  form.oninput = ({ target }) =>
    changed(target.matches("select, [type=checkbox]") ? 0 : TYPING_PAUSE_MS);
  byId("reset-options").onclick = () => {
    form.reset();
    changed(0);
  };
}

/** They stay in view while the controls are folded away. */
function showChosenOptions() {
  const chosen = Object.entries(readOptions());
  fill(byId("chosen-options"), chosen.map(([name, value]) => el("code.tag", `${name}=${value}`)));
  byId("reset-options").hidden = !chosen.length;
}

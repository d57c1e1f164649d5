// Loads a card's player after a click. Both /1/card and /embed.js include this file.

function enablePlayButton(card) {
  card.querySelector("[data-unfurld-play]")?.addEventListener("click", () => {
    const playing = card.querySelector("template").content.firstElementChild;
    const frame = playing.querySelector("iframe");
    // With both scripts and this page's origin, a frame could remove its own sandbox.
    if (new URL(frame.getAttribute("src")).origin === location.origin) {
      frame.sandbox.remove("allow-same-origin");
    }
    playing.classList.add("playing");
    card.replaceWith(playing);
    frame.focus();
  });
}

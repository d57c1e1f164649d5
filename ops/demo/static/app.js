// This draws all of app.html, as a single-page app does, so only a browser can make its card.

const page = {
  site_name: "The Harbour Log",
  title: "Three berths are free tonight",
  description: "This page is drawn by script. Its HTML is empty until a browser runs it.",
  image: location.origin + "/pictures/noon.jpg",
};

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

document.title = page.title;
for (const [name, content] of Object.entries(page)) {
  add(document.head, "meta", { content }).setAttribute("property", "og:" + name);
}
const root = document.getElementById("root");
add(root, "h1", { textContent: page.title });
add(root, "p", { textContent: page.description });
add(root, "img", { src: page.image, alt: "A lighthouse at noon" });

"""Small React and Vue apps that draw an article from an API, for the benchmark and the tests."""

import io
import json
import os
from pathlib import Path

from PIL import Image

_LIBRARIES = {
    "react.js": "react/umd/react.production.min.js",
    "react-dom.js": "react-dom/umd/react-dom.production.min.js",
    "vue.js": "vue/dist/vue.global.prod.js",
    "vue-router.js": "vue-router/dist/vue-router.global.prod.js",
}
_SHELL = """<!doctype html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<link rel="stylesheet" href="/app/style.css">{scripts}</head>
<body><noscript>You need to enable JavaScript to run this app.</noscript>
<div id="{mount}"></div></body></html>"""
_STYLE = """@font-face { font-family: Body; src: url(/app/body.woff2) }
body { font-family: Body, sans-serif; max-width: 40em; margin: auto } img { width: 100% }"""
_COMMON = """
const loadPost = (name) => fetch(`/app/posts/${name}.json`).then((reply) => reply.json());
function describe(post) {
  document.title = post.title;
  const tags = { title: post.title, description: post.summary, image: post.images[0] };
  for (const [name, content] of Object.entries(tags)) {
    const tag = document.head.appendChild(document.createElement("meta"));
    tag.setAttribute("property", `og:${name}`);
    tag.content = content;
  }
}
const article = (h, post) => h("article", null, [
  h("h1", null, post.title),
  ...post.paragraphs.map((text) => h("p", null, text)),
  ...post.images.map((src) => h("img", { src })),
]);
"""
_REACT = """
function App() {
  const [post, setPost] = React.useState();
  React.useEffect(() => void loadPost(location.hash.slice(2) || "tides").then(setPost), []);
  React.useEffect(() => void (post && describe(post)), [post]);
  return post ? article(React.createElement, post) : "Loading...";
}
ReactDOM.createRoot(document.getElementById("root")).render(React.createElement(App));
"""
_VUE = """
const Post = {
  data: () => ({ post: null }),
  async created() {
    this.post = await loadPost(this.$route.params.name);
    describe(this.post);
  },
  render() { return this.post ? article(Vue.h, this.post) : "Loading..."; },
};
const routes = [{ path: "/", redirect: "/tides" }, { path: "/:name", component: Post }];
const router = VueRouter.createRouter({ history: VueRouter.createWebHashHistory(), routes });
Vue.createApp({ render: () => Vue.h(VueRouter.RouterView) }).use(router).mount("#app");
"""
_MINIMAL = """<div id="root"></div><script>root.innerHTML = "<h1>{title}</h1><p>This paragraph is \
long enough to serve as the description of the page.</p>"; document.title = "{title}"</script>"""
# The benchmark and the drill load only their own pages, so as root they do without the sandbox.
OWN_PAGES_CONFIG = "[browser]\nsandbox = false" if os.geteuid() == 0 else ""
TITLES = {"tides": "Why the tide is late", "owls": "How owls hear"}
IMAGES = [f"/app/photo{number}.jpg" for number in range(6)]


def app_files(node_modules: Path) -> dict[str, tuple[str, bytes]]:
    """Map each path to its content type and body. The apps are at /react, /vue and /minimal."""
    scripts = {name: (node_modules / path).read_text() for name, path in _LIBRARIES.items()}
    scripts |= {"react-app.js": _COMMON + _REACT, "vue-app.js": _COMMON + _VUE}
    texts = {f"/app/{name}": ("text/javascript", text) for name, text in scripts.items()}
    texts["/react"] = _shell("React App", "root", "react.js", "react-dom.js", "react-app.js")
    texts["/vue"] = _shell("Vite App", "app", "vue.js", "vue-router.js", "vue-app.js")
    texts["/minimal"] = "text/html", _MINIMAL.format(title=TITLES["owls"])
    texts["/app/style.css"] = "text/css", _STYLE
    for name, title in TITLES.items():
        texts[f"/app/posts/{name}.json"] = "application/json", _post(title)
    photo = io.BytesIO()
    Image.effect_mandelbrot((1200, 630), (-2, -1, 1, 1), 50).convert("RGB").save(photo, "JPEG")
    files = {path: (kind, text.encode()) for path, (kind, text) in texts.items()}
    return files | dict.fromkeys(IMAGES, ("image/jpeg", photo.getvalue()))


def _shell(title: str, mount: str, *scripts: str) -> tuple[str, str]:
    tags = "".join(f'<script defer src="/app/{name}"></script>' for name in scripts)
    return "text/html", _SHELL.format(title=title, mount=mount, scripts=tags)


def _post(title: str) -> str:
    sentence = "This is a sentence of part {}, and it is long enough to be read as an article. "
    paragraphs = [sentence.format(number) * 4 for number in range(12)]
    summary = f"A short account of {title.lower()}, with pictures."
    return json.dumps(
        {"title": title, "summary": summary, "paragraphs": paragraphs, "images": IMAGES}
    )

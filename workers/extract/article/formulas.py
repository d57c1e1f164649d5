"""Reduces each formula to one MathML element, because typesetting tools publish several copies."""

from turbohtml import Text

from unfurld.workers.extract.dom import (
    Element,
    Tree,
    attribute,
    children,
    class_and_id,
    own_texts,
    parent_of,
)

_MAX_FORMULAS = 2000
_TEX_SOURCES = "script[type^='math/tex'], img.latex[alt], img.tex[alt], img.math[alt]"


def normalise_formulas(tree: Tree) -> None:
    for formula in tree.select("math")[:_MAX_FORMULAS]:
        _remove_copies(formula)
    # MathJax 2 keeps its TeX in a script, and older tools keep it in the `alt` of an image.
    for source in tree.select(_TEX_SOURCES)[:_MAX_FORMULAS]:
        if type(rendered := source.previous_sibling) is Element and rendered.tag == "math":
            rendered.attrs["alttext"] = tex_source(rendered) or _tex_in(source)
            _remove_previews(rendered)
        else:
            _remove_previews(source)
            source.replace_with(_mathml(source))


def tex_source(formula: Element) -> str:
    """Return the TeX that a MathML element was made from, or "" if it does not say."""
    annotation = formula.select_one("annotation[encoding*=tex]")
    return (annotation.text if annotation else attribute(formula, "alttext")).strip()


def _remove_copies(formula: Element) -> None:
    """KaTeX, MathJax and MediaWiki hide the MathML, and put a visual copy of it in the wrapper."""
    node = formula
    for _ in range(4):
        wrapper = parent_of(node)
        if wrapper is None or not wrapper.tag.startswith(("span", "mjx-")):
            return
        inner = children(wrapper, 5)
        copies = [tag for tag in inner if attribute(tag, "aria-hidden") == "true"]
        copies = [tag for tag in copies if tag != node]
        if len(inner) - len(copies) > 1 or "".join(own_texts(wrapper)).strip():
            return
        for copy in copies:
            copy.decompose()
        wrapper.unwrap()


def _remove_previews(formula: Element) -> None:
    """MathJax 2 puts a preview of the formula before it, and then the typeset copy."""
    while type(node := formula.previous_sibling) is Element and "mathjax" in class_and_id(node):
        node.decompose()


def _tex_in(source: Element) -> str:
    return attribute(source, "alt") or source.text


def _mathml(source: Element) -> Element:
    tex = _tex_in(source)
    display = {"display": "block"} if "display" in attribute(source, "type") else {}
    return Element("math", {"alttext": tex, **display}, [Element("mtext", None, [Text(tex)])])

"""Reduces each formula to one MathML element, because typesetting tools publish several copies."""

from html import escape

from selectolax.lexbor import LexborHTMLParser

from unfurld.workers.extract.dom import Element, attribute, children, class_and_id, parent_of

_MAX_FORMULAS = 2000
_TEX_SOURCES = "script[type^='math/tex'], img.latex[alt], img.tex[alt], img.math[alt]"


def normalise_formulas(tree: LexborHTMLParser) -> None:
    for formula in tree.tags("math")[:_MAX_FORMULAS]:
        _remove_copies(formula)
    # MathJax 2 keeps its TeX in a script, and older tools keep it in the `alt` of an image.
    sources = []
    for source in tree.css(_TEX_SOURCES)[:_MAX_FORMULAS]:
        if (rendered := source.prev) is not None and rendered.tag == "math":
            rendered.attrs["alttext"] = tex_source(rendered) or _tex_in(source)
            _remove_previews(rendered)
        else:
            sources.append(source)
    if sources:
        formulas = LexborHTMLParser("".join(map(_mathml, sources))).tags("math")
        for source, formula in zip(sources, formulas, strict=True):
            _remove_previews(source)
            source.insert_before(formula)
            source.decompose(recursive=False)


def tex_source(formula: Element) -> str:
    """Return the TeX that a MathML element was made from, or "" if it does not say."""
    annotation = formula.css_first("annotation[encoding*=tex]")
    return (annotation.text() if annotation else attribute(formula, "alttext")).strip()


def _remove_copies(formula: Element) -> None:
    """KaTeX, MathJax and MediaWiki hide the MathML, and put a visual copy of it in the wrapper."""
    node = formula
    for _ in range(4):
        wrapper = parent_of(node)
        if wrapper is None or not (wrapper.tag or "").startswith(("span", "mjx-")):
            return
        inner = children(wrapper, 5)
        copies = [tag for tag in inner if attribute(tag, "aria-hidden") == "true"]
        copies = [tag for tag in copies if tag.mem_id != node.mem_id]
        if len(inner) - len(copies) > 1 or wrapper.text(deep=False, strip=True):
            return
        for copy in copies:
            copy.decompose(recursive=False)
        wrapper.unwrap()


def _remove_previews(formula: Element) -> None:
    """MathJax 2 puts a preview of the formula before it, and then the typeset copy."""
    while (node := formula.prev) and node.is_element_node and "mathjax" in class_and_id(node):
        node.decompose(recursive=False)


def _tex_in(source: Element) -> str:
    return attribute(source, "alt") or source.text()


def _mathml(source: Element) -> str:
    tex = escape(_tex_in(source))
    display = ' display="block"' if "display" in attribute(source, "type") else ""
    return f'<math alttext="{tex}"{display}><mtext>{tex}</mtext></math>'

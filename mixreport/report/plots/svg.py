"""matplotlib's SVG as the same picture in half the nodes and bytes, as WeasyPrint spends its time on those."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

_SVG, _LINK = "{http://www.w3.org/2000/svg}", "{http://www.w3.org/1999/xlink}href"
_GEOMETRY = ("d", "x", "y", "width", "height", "transform")
_FURTHER_DIGITS = re.compile(r"(?<=\.\d\d)\d+")  # beyond a hundredth of a point


def _flattened(parent: Element) -> Iterator[Element]:
    for node in parent:
        node.tag, node.tail = node.tag.removeprefix(_SVG), None
        node[:] = list(_flattened(node))
        if node.tag != "text":
            node.text = None
        for declaration in filter(None, node.attrib.pop("style", "").split("; ")):
            name, _, value = declaration.partition(": ")
            node.set(name, value.removesuffix("px"))
        if node.get("transform", "").startswith("rotate(-0 "):
            del node.attrib["transform"]
        for name in set(_GEOMETRY) & set(node.attrib):
            node.set(name, _FURTHER_DIGITS.sub("", " ".join(node.attrib[name].split())))
        if _LINK in node.attrib:
            node.set("href", node.attrib.pop(_LINK))
        if node.tag == "g" and set(node.attrib) <= {"id"}:
            yield from node
        elif node.tag != "style":
            yield node


def slimmed(svg: bytes) -> bytes:
    """Without empty groups and style sheets."""
    root = ElementTree.fromstring(svg)
    size = {name: root.attrib[name] for name in ("width", "height", "viewBox")}
    slim = Element("svg", {"xmlns": _SVG.strip("{}"), "stroke-linejoin": "round"} | size)
    slim.extend(list(_flattened(root)))
    return ElementTree.tostring(slim, encoding="unicode").encode()

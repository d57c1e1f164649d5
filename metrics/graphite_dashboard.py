"""The Graphite dashboard and alerts, built from the definitions in the `pipeline` folder."""

import json
import re
from collections.abc import Iterator
from html import escape
from http.client import HTTPException
from pathlib import Path
from statistics import fmean
from string import Template
from typing import Any, NamedTuple
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from unfurld.errors import OperatorError

PIPELINE = Path(__file__).with_name("pipeline")

_GRAPH_STYLE = {
    "yMin": "0",
    "bgcolor": "white",
    "fgcolor": "333333",
    "majorGridLineColor": "dddddd",
    "minorGridLineColor": "f4f4f4",
    "colorList": "2a6fdb,e8590c,2f9e44,c2255c,7048e8,0c8599,b08900,868e96",
    "lineWidth": "2",
    "hideLegend": "false",
    "width": "520",
    "height": "280",
    "from": "-30min",
}


class AlertResult(NamedTuple):
    name: str
    description: str
    value: float | None  # This is the mean of the worst series over the alert's window.
    threshold: str
    firing: bool


def _load_definitions(name: str, prefix: str) -> list[dict[str, Any]]:
    text = Template((PIPELINE / name).read_text()).substitute(
        counters=f"stats.counters.{prefix}", timers=f"stats.timers.{prefix}"
    )
    return list(json.loads(text))


def graphs(prefix: str) -> list[dict[str, Any]]:
    """Return each graph as arguments for Graphite's render API."""
    definitions = _load_definitions("graphs.json", prefix)
    for graph in definitions:  # With no series at all, Graphite would not even draw the title.
        graph["target"][0] = f"fallbackSeries({graph['target'][0]}, alias(constantLine(0), 'none'))"
    return [_GRAPH_STYLE | graph for graph in definitions]


def _render_url(base: str, arguments: dict[str, Any]) -> str:
    if not re.fullmatch(r"https?://[^@?#\s]+", base):
        raise OperatorError("give Graphite's URL like http://127.0.0.1:8080, with no password")
    return f"{base.rstrip('/')}/render?{urlencode(arguments, doseq=True)}"


def dashboard_page(base: str, prefix: str) -> str:
    """Build a plain page of images, because Debian's Graphite cannot open native dashboards."""
    images = "\n".join(
        f'<img src="{escape(_render_url(base, graph))}" alt="{escape(graph["title"])}">'
        for graph in graphs(prefix)
    )
    page = Template((PIPELINE / "dashboard.html").read_text())
    return page.substitute(prefix=escape(prefix), images=images)


def _query(base: str, target: str, minutes: int) -> Any:
    url = _render_url(base, {"target": target, "from": f"-{minutes}min", "format": "json"})
    try:
        with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
            return json.load(reply)
    except (OSError, HTTPException, ValueError) as error:
        raise OperatorError(f"Graphite at {base} gave no usable answer: {error}") from None


def check_alerts(base: str, prefix: str) -> Iterator[AlertResult]:
    """Evaluate every alert. Missing data counts as zero, so it fires only `below` alerts."""
    for alert in _load_definitions("alerts.json", prefix):
        found = [
            [value for value, _ in series["datapoints"]]
            for series in _query(base, alert["target"], alert["minutes"])
            if series["datapoints"]
        ]
        if "below" in alert:
            known = [value for values in found for value in values if value is not None]
            value = fmean(known) if known else None
            threshold, firing = f"below {alert['below']}", (value or 0) < alert["below"]
        else:
            # A counter has no points before its first event, and skipping them inflates the mean.
            value = max((fmean(each or 0 for each in values) for values in found), default=None)
            threshold, firing = f"above {alert['above']}", (value or 0) > alert["above"]
        threshold += f" over {alert['minutes']} min"
        yield AlertResult(alert["name"], alert["about"], value, threshold, firing)

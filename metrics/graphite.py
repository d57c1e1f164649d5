"""The dashboard and the alerts, for any Graphite that our statsd configuration feeds."""

import json
from collections.abc import Iterator
from http.client import HTTPException
from pathlib import Path
from statistics import fmean
from string import Template
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from unfurld.errors import OperatorError

PIPELINE = Path(__file__).with_name("pipeline")

_LOOK = {
    "yMin": "0",
    "bgcolor": "white",
    "fgcolor": "333333",
    "majorGridLineColor": "dddddd",
    "minorGridLineColor": "f4f4f4",
    "colorList": "2a6fdb,e8590c,2f9e44,c2255c,7048e8,0c8599,b08900,868e96",
    "lineWidth": "2",
    "hideLegend": "false",
}
_SIZE = {"width": 480, "height": 260}


class Verdict(NamedTuple):
    name: str
    about: str
    value: float | None  # The worst series' mean over the alert's window.
    threshold: str
    firing: bool


def _shipped(name: str, prefix: str) -> list[dict[str, Any]]:
    text = Template((PIPELINE / name).read_text()).substitute(
        counters=f"stats.counters.{prefix}", timers=f"stats.timers.{prefix}"
    )
    return list(json.loads(text))


def graphs(prefix: str) -> list[dict[str, Any]]:
    """Each graph as arguments for the render API."""
    return [_LOOK | graph for graph in _shipped("dashboard.json", prefix)]


def _call(base: str, path: str, arguments: dict[str, Any]) -> Any:
    try:
        if urlsplit(base).scheme not in ("http", "https") or "@" in base:
            raise ValueError("give a URL such as http://127.0.0.1:8080, with no password in it")
        form = urlencode(arguments, doseq=True).encode()
        with build_opener(ProxyHandler({})).open(base.rstrip("/") + path, form, 30) as reply:
            return json.load(reply)
    except (OSError, HTTPException, ValueError) as error:
        raise OperatorError(f"Graphite gave no usable answer: {error}") from None


def install_dashboard(base: str, prefix: str) -> str:
    """Save the dashboard under the prefix's name, and return its address."""
    window = {"relativeStartQuantity": "30", "relativeStartUnits": "minutes"}
    state = {
        "name": prefix,
        "timeConfig": window
        | {"type": "relative", "relativeUntilQuantity": "", "relativeUntilUnits": "now"},
        "refreshConfig": {"enabled": True, "interval": 10_000},
        "graphSize": _SIZE,
        "defaultGraphParams": _SIZE | {"from": "-30minutes", "until": "now"},
        "graphs": [
            [graph["title"], graph, f"/render?{urlencode(graph | _SIZE, doseq=True)}"]
            for graph in graphs(prefix)
        ],
    }
    reply = _call(base, f"/dashboard/save/{prefix}", {"state": json.dumps(state)})
    if "error" in reply:
        raise OperatorError(f"Graphite refused the dashboard: {reply['error']}")
    return f"{base.rstrip('/')}/dashboard/#{prefix}"


def check_alerts(base: str, prefix: str) -> Iterator[Verdict]:
    """No data fires an alert that has a floor, and no other."""
    for alert in _shipped("alerts.json", prefix):
        query = {"target": alert["target"], "from": f"-{alert['minutes']}min", "format": "json"}
        means = [
            fmean(values)
            for series in _call(base, "/render", query)
            if (values := [value for value, _ in series["datapoints"] if value is not None])
        ]
        if "below" in alert:
            value = min(means, default=None)
            threshold, firing = f"below {alert['below']}", (value or 0) < alert["below"]
        else:
            value = max(means, default=None)
            threshold, firing = f"above {alert['above']}", (value or 0) > alert["above"]
        threshold += f" over {alert['minutes']} min"
        yield Verdict(alert["name"], alert["about"], value, threshold, firing)

"""Formats the output of `unfurld status` as tables of processes and tiers."""

from datetime import timedelta
from typing import Any

from unfurld.ops.process.control_client import Statuses, tier_reports
from unfurld.ops.terminal_output import table
from unfurld.runtime.logs import printable


def format_status(statuses: Statuses) -> str:
    processes = [
        (role, str(pid), status["state"], _uptime(status), _activity(role, status))
        for (role, pid), status in statuses.items()
    ]
    tables = [table(("role", "pid", "state", "up", ""), processes)]
    if tiers := [max(reports, key=_severity) for reports in tier_reports(statuses).values()]:
        headings = ("tier", "read", "write", "fill", "state", "url", "")
        tables.append(table(headings, map(_tier_row, tiers)))
    # Every frontend reports the same warnings, so each is shown once.
    warnings = {text for status in statuses.values() for text in status.get("warnings", ())}
    return "\n\n".join([*tables, *(f"Warning: {text}" for text in sorted(warnings))])


def _uptime(status: dict[str, Any]) -> str:
    seconds = status.get("uptime_seconds")
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


def _activity(role: str, status: dict[str, Any]) -> str:
    if status["state"] == "silent":
        return ""
    if role == "supervisor":
        wanted = " ".join(f"{name}={count}" for name, count in status["wanted"].items())
        return f"{status['address']}, {wanted}, restarts: {sum(status['restarts'].values())}"
    if role == "frontend":
        return f"waiting: {status['waiting']}, workers seen: {len(status['workers_seen'])}"
    if role in ("worker", "browser"):
        return f"jobs: {status['jobs']} of {status['max_jobs']}"
    progress = f"index {status['index']} of {status['total']}, refreshed: {status['refreshed']}"
    return printable(status["trouble"] or progress)


def _severity(tier: dict[str, Any]) -> tuple[bool, float]:
    return tier.get("state", "ok") != "ok", tier.get("fill") or 0


def _tier_row(tier: dict[str, Any]) -> tuple[str, ...]:
    read, write = ("on" if tier[switch] else "off" for switch in ("read", "write"))
    fill = "" if tier.get("fill") is None else f"{tier['fill']:.0%}"
    note = printable(tier.get("note", ""))
    return tier["name"], read, write, fill, tier.get("state", "ok"), tier["url"], note

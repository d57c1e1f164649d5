"""`unfurld status` for people."""

from datetime import timedelta
from typing import Any

from unfurld.ops.cli.control_client import Member
from unfurld.ops.terminal_output import table
from unfurld.runtime.logs import printable


def describe(found: dict[Member, dict[str, Any]]) -> str:
    processes = [
        (role, str(pid), status["state"], _uptime(status), _work(role, status))
        for (role, pid), status in found.items()
    ]
    parts = [table(("role", "pid", "state", "up", ""), processes)]
    if tiers := _worst_views([status.get("tiers", []) for status in found.values()]):
        headings = ("tier", "read", "write", "fill", "state", "url", "")
        parts.append(table(headings, map(_tier_row, tiers)))
    return "\n\n".join(parts)


def _uptime(status: dict[str, Any]) -> str:
    seconds = status.get("uptime_seconds")
    return "" if seconds is None else str(timedelta(seconds=round(seconds)))


def _work(role: str, status: dict[str, Any]) -> str:
    if status["state"] == "silent":
        return ""
    if role == "supervisor":
        wanted = " ".join(f"{name}={count}" for name, count in status["wanted"].items())
        return f"{status['address']}, {wanted}, restarts: {sum(status['restarts'].values())}"
    if role == "frontend":
        return f"waiting: {status['waiting']}, workers seen: {len(status['workers_seen'])}"
    if role == "worker":
        return f"jobs: {status['jobs']} of {status['max_jobs']}"
    if role == "scheduler":
        work = f"index {status['index']} of {status['total']}, refreshed: {status['refreshed']}"
        return printable(status["trouble"] or work)
    return ""


def _worst_views(views: list[list[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Each frontend has its own view of a tier. Show the most troubled."""

    def trouble(tier: dict[str, Any]) -> tuple[bool, float]:
        return tier.get("state", "ok") != "ok", tier.get("fill") or 0

    by_name: dict[str, list[dict[str, Any]]] = {}
    for tier in (tier for view in views for tier in view):
        by_name.setdefault(tier["name"], []).append(tier)
    return [max(tiers, key=trouble) for tiers in by_name.values()]


def _tier_row(tier: dict[str, Any]) -> tuple[str, ...]:
    read, write = ("on" if tier[switch] else "off" for switch in ("read", "write"))
    fill = "" if tier.get("fill") is None else f"{tier['fill']:.0%}"
    note = printable(tier.get("note", ""))
    return tier["name"], read, write, fill, tier.get("state", "ok"), tier["url"], note

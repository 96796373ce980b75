"""The Prefect server that a project's flows report to. Light to import."""

import atexit
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, urlsplit

from weekcast.core.child_processes import LOOPBACK, STARTUP_SECONDS, child, is_listening, listen
from weekcast.core.progress import say
from weekcast.core.project import Project
from weekcast.core.proxies import without_proxy
from weekcast.core.telemetry import environment_defaults
from weekcast.core.time_zones import PACKAGE_TABLE_ONLY


def team_api_url(project: Project) -> str | None:
    """The server in Prefect's variables, profile or files, unless it is the project's own."""
    if "prefect" not in sys.modules and not _may_be_configured():
        return None
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    is_own = urlsplit(settings.api.url or "").hostname == LOOPBACK and (
        settings.home == prefect_database(project).parent
    )
    return None if is_own else settings.api.url or None


def _may_be_configured() -> bool:
    """Whether Prefect has any settings to read. Asking it would delay the server by a second."""
    home = Path(os.environ.get("PREFECT_HOME") or os.path.expanduser("~/.prefect"))  # noqa: PTH111
    shared = (Path(name) for name in (".env", "pyproject.toml") if os.access(name, os.R_OK))
    variables = ("PREFECT_API_URL", "PREFECT_PROFILE", "PREFECT_PROFILES_PATH")
    return (
        any(os.environ.get(name) for name in variables)
        or any(os.access(file, os.F_OK) for file in (home / "profiles.toml", "prefect.toml"))
        or any(file.is_file() and b"prefect" in file.read_bytes().lower() for file in shared)
    )


def prefect_database(project: Project) -> Path:
    return project.history / "prefect" / "prefect.db"


def database_url(database: Path) -> str:
    return f"sqlite+aiosqlite:///{quote(str(database))}"


def notices_file(database: Path) -> Path:
    """Where the server's process notes that it has upgraded or replaced the database."""
    return database.with_name("notices.txt")


def repeat_notices(project: Project) -> None:
    with suppress(FileNotFoundError):
        notices = notices_file(prefect_database(project))
        for line in notices.read_text(encoding="utf-8").splitlines():
            say(line)
        notices.unlink()


def server_log(project: Project, role: str) -> Path:
    return project.logs / f"prefect-{role}.log"


@contextmanager
def running_server(
    project: Project, role: Literal["embedded", "scheduler"] = "embedded", port: int = 0
) -> Iterator[dict[str, str]]:
    """Starts a server in the project's folder and, without waiting, gives its clients' settings."""
    database = prefect_database(project)
    home = database.parent
    home.mkdir(parents=True, exist_ok=True)
    listener = listen(port)
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/api"
    client = {
        "PREFECT_API_URL": url,
        "PREFECT_HOME": str(home),
        "PREFECT_API_REQUEST_TIMEOUT": str(STARTUP_SECONDS),
    }
    server = (
        client
        | PACKAGE_TABLE_ONLY
        | {
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": database_url(database),
            "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": str(role == "scheduler"),
            # Else it imports every Prefect integration, even with no blocks to register.
            "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": str(role == "scheduler"),
            "PREFECT_SERVER_UI_ENABLED": str(role == "scheduler"),
            # It has been migrated by the time that it is served.
            "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "False",
            "PREFECT_SERVER_UI_API_URL": url,
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(home / "ui"),
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": url.removesuffix("/api"),
        }
    )
    arguments = (str(listener.fileno()), str(database), role)
    log = server_log(project, role)
    module = "weekcast.flows.runtime.server_process"
    with child(module, *arguments, environment=server, log=log, listener=listener):
        # With the server as its only holder, a dead server refuses at once.
        listener.close()
        yield client


@contextmanager
def reporting_from_this_process(project: Project) -> Iterator[None]:
    """For a command. Without a team's server, the project's own starts while Prefect loads."""
    with ExitStack() as stack:
        stack.callback(_stop_idle_servers)
        if not _may_be_configured():
            # Prefect then makes no folder in the user's home.
            home = {"PREFECT_HOME": str(prefect_database(project).parent)}
            stack.enter_context(environment_defaults(home))
        if not team_api_url(project):
            stack.enter_context(kept_server(project))
        yield


@contextmanager
def scheduling_server(project: Project, port: int) -> Iterator[str]:
    """For `weekcast serve`: the URL of a server to which this process and its runs report."""
    with running_server(project, "scheduler", port) as client:
        os.environ.update(client)
        if "prefect" in sys.modules:
            from prefect.context import refresh_global_settings_context

            refresh_global_settings_context()
        with without_proxy(client["PREFECT_API_URL"]):
            yield client["PREFECT_API_URL"]


@dataclass
class _KeptServer:
    url: str
    stop: ExitStack
    calls: int = 0
    """The flows that are using it now."""


_kept: dict[Path, _KeptServer] = {}
_kept_lock = threading.RLock()


@contextmanager
def kept_server(project: Project) -> Iterator[str]:
    """The URL of a server in the project's folder, which stays for the next flow.

    It ends with this process, or when it is idle and a flow is called for another project.
    """
    with _kept_lock:
        kept = _kept.get(project.root)
        is_useful = kept and prefect_database(project).exists() and is_listening(kept.url)
        _stop_idle_servers(but=project.root if is_useful else None)
        if project.root not in _kept:
            stop = ExitStack()
            url = stop.enter_context(running_server(project))["PREFECT_API_URL"]
            atexit.register(stop.close)
            _kept[project.root] = _KeptServer(url, stop)
        server = _kept[project.root]
        server.calls += 1
    try:
        with without_proxy(server.url):
            yield server.url
    finally:
        with _kept_lock:
            server.calls -= 1


def _stop_idle_servers(but: Path | None = None) -> None:
    with _kept_lock:
        for root in [root for root, server in _kept.items() if not server.calls and root != but]:
            _kept.pop(root).stop.close()


def flush_reports() -> None:
    """Task states and logs travel in the background, and must arrive before the server stops."""
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=10)
    APILogWorker.drain_all(timeout=10)

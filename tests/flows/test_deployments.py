"""Schedules, workers and clusters, all real."""

import shutil
import signal
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, LogFilter
from prefect.client.schemas.schedules import RRuleSchedule
from prefect.states import Scheduled

from tests.flows.test_weekly import W1, W2, W3, before, run_of
from tests.processes import BIN, are_gone, descendants, environment, eventually, free_port, started
from tests.projects import reconfigure, rewrite_events, scores_of
from weekcast import flows
from weekcast.core.progress import PROGRESS
from weekcast.core.record import Record
from weekcast.core.weeks import Calendar
from weekcast.features import rollup
from weekcast.flows.runtime.deployments import prefect_yaml
from weekcast.sources.canonical import periods
from weekcast.sources.canonical.read import read_events
from weekcast.sources.simulated_shop import write_shop

CAPTURE = {"capture_output": True, "text": True}


def ending(client, run_id):
    return eventually(lambda: (state := client.read_flow_run(run_id).state).is_final() and state)


def test_a_worker_runs_a_firing_schedule_and_a_manual_backfill(new_shop, prefect, tmp_path):
    project = new_shop(schedule={"poll_minutes": 0.01, "wait_hours": 1})
    env = environment(PREFECT_WORKER_QUERY_SECONDS="1")
    (tmp_path / "prefect.yaml").write_text(prefect_yaml(project, "weekcast"))

    def cli(*arguments):
        done = subprocess.run([BIN / "prefect", *arguments], cwd=tmp_path, env=env, **CAPTURE)
        assert done.returncode == 0, done.stdout + done.stderr

    pool = ("--pool", "weekcast", "--type", "process", "--install-policy", "never")
    with started("prefect", "worker", "start", *pool, cwd=tmp_path, env=env):
        eventually(lambda: any(found.name == "weekcast" for found in prefect.read_work_pools()))
        cli("deploy", "--all", "--no-prompt")
        weeks = ("-p", f"first={W1}", "-p", f"last={W1}")
        cli(
            "deployment",
            "run",
            "weekcast-backfill/shop-backfill",
            *weeks,
            "--watch",
            "--watch-interval",
            "1",
        )
        assert Record.of(project).published_weeks() == [W1]

        # From here the shop is a current one, whose last week has not arrived yet.
        monday, source = Calendar().this_week(), project.root / "events.parquet"
        shutil.rmtree(project.out)
        write_shop(source, customers=3000, first_day=monday - timedelta(98), weeks=14, seed=0)
        complete = shutil.copy(source, tmp_path / "complete.parquet")
        rewrite_events(project, before(monday - timedelta(3)))
        weekly = prefect.read_deployment_by_name("weekcast-weekly/shop-weekly")
        assert weekly.schedules[0].schedule.cron == "0 6 * * 1"
        prefect.delete_deployment_schedule(weekly.id, weekly.schedules[0].id)
        soon = datetime.now(UTC) + timedelta(seconds=8)
        once = RRuleSchedule(rrule=f"DTSTART:{soon:%Y%m%dT%H%M%S}\nRRULE:FREQ=YEARLY;COUNT=1")
        prefect.create_deployment_schedules(weekly.id, [(once, True)])
        theirs = FlowRunFilter(
            deployment_id={"any_": [weekly.id]}, state={"type": {"any_": ["RUNNING"]}}
        )
        [fired] = eventually(lambda: prefect.read_flow_runs(flow_run_filter=theirs))
        assert fired.auto_scheduled
        logs = LogFilter(flow_run_id={"any_": [fired.id]})
        eventually(
            lambda: any("Waiting for the feed" in x.message for x in prefect.read_logs(logs))
        )
        assert Record.of(project).blocked_weeks() == []
        Path(complete).replace(source)
        assert ending(prefect, fired.id).is_completed()
        assert Record.of(project).published_weeks() == [monday]


def test_serve_scores_the_scheduled_monday_in_the_projects_zone_and_stops(new_shop):
    project, port = new_shop(timezone="Pacific/Auckland", schedule={"at": "07:30"}), free_port()
    env = environment(PREFECT_RUNNER_POLL_FREQUENCY="1")
    arguments = ("serve", "--port", port)
    with started(
        "weekcast", *arguments, cwd=project.root, env=env, stdout=subprocess.PIPE
    ) as serve:
        next(line for line in serve.stdout if "Ctrl-C" in line)
        client = SyncPrefectClient(f"http://127.0.0.1:{port}/api")
        eventually(lambda: len(client.read_deployments()) == 2)
        weekly = client.read_deployment_by_name("weekcast-weekly/shop-weekly")
        schedule = weekly.schedules[0].schedule
        assert (schedule.cron, schedule.timezone) == ("30 7 * * 1", "Pacific/Auckland")

        sunday_in_utc = datetime.fromisoformat(f"{W2 - timedelta(1)}T19:30Z")
        late = client.create_flow_run_from_deployment(
            weekly.id, state=Scheduled(scheduled_time=sunday_in_utc)
        )
        assert ending(client, late.id).is_completed()
        assert Record.of(project).published_weeks() == [W2]
        children = descendants(serve)
        serve.send_signal(signal.SIGTERM)
        assert serve.wait(60) == 0
    eventually(lambda: are_gone(children), 10)


def test_a_cluster_gives_one_machines_scores_though_a_worker_dies(new_shop, prefect, monkeypatch):
    distributed = pytest.importorskip("distributed")
    alone, spread = new_shop("alone"), new_shop("spread")
    flows.weekly(alone.root, W3)
    monkeypatch.setattr(rollup, "BUCKET_ROWS", read_events(alone).inputs.rows_read // 4)
    monkeypatch.setattr(periods, "PERIOD_ROWS", rollup.BUCKET_ROWS)

    address = f"tcp://127.0.0.1:{(port := free_port())}"
    reconfigure(spread, resources={"dask": address})
    quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("dask", "worker", address, "--nthreads", 1, "--no-nanny", *quiet)
    with (
        started("dask", "scheduler", "--port", port, *quiet, cwd=spread.root),
        started(*worker, cwd=spread.root) as doomed,
        started(*worker, cwd=spread.root),
        distributed.Client(address, timeout=60, set_as_default=False) as client,
    ):
        client.wait_for_workers(2)
        pids = client.run(lambda: __import__("os").getpid())
        [victim] = [name for name, pid in pids.items() if pid == doomed.pid]

        def kill_when_busy():
            eventually(lambda: client.processing().get(victim))
            doomed.kill()

        killer = threading.Thread(target=kill_when_busy)
        at_features = [lambda line: line.getMessage() == "Compute features" and killer.start()]
        monkeypatch.setattr(PROGRESS, "filters", at_features)
        state = flows.weekly(spread.root, W3, return_state=True)
        killer.join()
        assert doomed.wait(10) == -signal.SIGKILL
    theirs = FlowRunFilter(id={"any_": [state.state_details.flow_run_id]})

    def tasks_run():
        return {
            run.name.rpartition("-")[0] for run in prefect.read_task_runs(flow_run_filter=theirs)
        }

    # Only on a cluster is each part a task.
    eventually(lambda: {"Read files", "Count a period's rows", "Score a bucket"} <= tasks_run())
    store = read_events(spread)
    assert min(len(store.periods), len(rollup.buckets_of(store))) > 3
    assert scores_of(spread) == scores_of(alone)
    assert run_of(spread, W3).evaluation == run_of(alone, W3).evaluation

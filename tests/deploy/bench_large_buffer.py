"""Times the release binaries on one buffer of 50,000 events, and reads their peak memory. It is not run in CI.

cargo build --release --all-targets && .venv/tools/bin/pytest -s tests/deploy/bench_large_buffer.py
"""

import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from emulated import install, sample
from processes import ROOT, eventually, free_port, http, run, running, wait_for_port

EVENTS = 50_000
RELEASE = ROOT / "target/release"


def event(number, recipient):
    properties = {"title": f"Reply {number}", "body": "x" * 200, "thread": number}
    recipients = [{"id": recipient, "email": f"{recipient}@example.com"}]
    return {
        "id": f"{recipient}-{number:030}",
        "name": "comment.created",
        "properties": properties,
        "recipients": recipients,
    }


@pytest.mark.parametrize("cadence", ["weekly", "daily"])
def test_one_large_buffer_and_one_small(cadence, ministack, tmp_path):
    config, port = tmp_path / "sheaf.yaml", free_port()
    profile = {"events": ["*"], "cadence": cadence, "dedup_key": ["properties.thread"]}
    config.write_text(
        json.dumps({"sources": {"backend": {}}, "email": {"from": "a@example.com"}, "profiles": {"p": profile}})
    )
    # The events arrive on a clock that stands in the past, so to the binaries their buffers are due.
    past, dev = (datetime.now(UTC) - timedelta(days=8)).isoformat(), f"http://127.0.0.1:{port}"
    with running(
        RELEASE / "sheaf", "dev", "--port", str(port), "--config", config, "--clock", past, log=tmp_path / "dev.log"
    ):
        wait_for_port(port)
        events = [*(event(number, "large") for number in range(EVENTS)), event(0, "small")]
        run(RELEASE / "sheaf", "send", "-", "--url", dev, stdin="\n".join(map(json.dumps, events)))
        binaries = {name: RELEASE / f"sheaf-{name}" for name in ["cutoff", "sender"]}
        invoke = install(ministack, binaries, port, tmp_path, SHEAF_CONFIG=str(config))

        def measure(name, payload):
            started = time.monotonic()
            answer = invoke(name, payload)
            status = Path(f"/proc/{int((tmp_path / f'{name}.pid').read_text())}/status").read_text()
            peak = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1_000
            print(f"\n{cadence}, {name}: {time.monotonic() - started:.1f} s, {peak:.0f} MB at peak", end="")
            return answer

        def closed(recipient):
            return http(f"{dev}/v1/digests?recipient={recipient}&state=closed", key="dev-operator")[1]["digests"]

        with ThreadPoolExecutor() as pool:
            started = time.monotonic()
            tick = pool.submit(measure, "cutoff", sample("cutoff"))
            eventually(lambda: closed("small"), "the small buffer to close")
            print(f"\n{cadence}, the small buffer: closed within {time.monotonic() - started:.1f} s", end="")
            assert tick.result() == {"closed": 2, "stuck": 0, "reminded": 0}
        [large] = closed("large")
        assert sum(large["counts"].values()) == EVENTS

        message = sample("sender")
        message["Records"][0]["body"] = json.dumps({"v": 1, "token": large["token"]})
        assert measure("sender", message) == {"batchItemFailures": []}
        assert [mail["to"] for mail in http(f"{dev}/dev/mail")[1]["mail"]] == ["large@example.com"]

"""A day's tracked events: posting them, and asking about them."""

import base64
import gzip
import json

from ..checks import at_least, count, has, same, some
from ..inputs import person, write_lines
from ..run import Run, Size
from ..stack import SERVER, Json
from .team import RECIPIENTS, TODAY, console

EVENTS = Size(1000, "events in the day")
FROM_PAGES = Size(3000, "events from pages")
BATCH = Size(40, "events in a request")
IDS = Size(200, "ids")
REJECTED = Size(100, "rejected events")
FILE = "events.jsonl"
#: The embedded store syncs its log in one of three small batches, so a median of single batches would leave that out.
BATCHES = 10


def collecting(run: Run) -> None:
    stack, inputs, people, batch = run.stack, run.inputs, run.number(RECIPIENTS), run.number(BATCH)
    events = [inputs.tracked(people) for _ in range(run.number(EVENTS))]
    file = write_lines(stack.folder / FILE, events)
    ids = [event["id"] for event in events[-run.number(IDS) :]]

    def visit(number: int) -> None:
        same(stack.post("/v1/events?source=web", inputs.visit(number), inputs.page_headers())["accepted"], number)

    def many_visits() -> None:
        for _ in range(run.number(FROM_PAGES) // 30):
            visit(30)

    def post_batches() -> None:
        stack.post_all("/v1/events", "events", [inputs.tracked(people) for _ in range(BATCHES * batch)], batch=batch)

    def segment_batches() -> None:
        headers = {"Authorization": f"Basic {base64.b64encode(b'dev-backend:').decode()}", "Content-Encoding": "gzip"}
        for _ in range(BATCHES):
            body = gzip.compress(json.dumps({"batch": [inputs.segment_message(people) for _ in range(batch)]}).encode())
            same(json.loads(stack.request("POST", "/v1/batch", body, headers))["accepted"], batch)

    def segment_page() -> None:
        message = {"type": "page", "messageId": inputs.id(), "anonymousId": inputs.id(), "context": inputs.context()}
        same(stack.post("/v1/p", {**message, "writeKey": "web"}, inputs.page_headers())["accepted"], 1)

    def rudderstack() -> None:
        has(stack.get("/rudderstack/sourceConfig/", inputs.page_headers(), writeKey="web"), "source")
        message = {**inputs.segment_message(people), "writeKey": "web"}
        same(stack.post("/rudderstack/v1/track", message, inputs.page_headers())["accepted"], 1)

    def identify() -> None:
        message = {"messageId": inputs.id(), "userId": person(9), "traits": {"name": inputs.text(1)}}
        same(stack.post("/v1/identify", message)["rejected"], [])

    def repeat() -> None:
        same(stack.post("/v1/events", {"events": events[:batch]})["duplicates"], batch)

    run.linear("Send a file", EVENTS, lambda: stack.command("send", file), runs=1)
    run.linear("Look up ids", IDS, lambda: count(stack.post("/v1/events/lookup", {"ids": ids})["found"], len(ids)))
    run.linear("Reconcile a file", EVENTS, lambda: same(stack.report("reconcile", file)["missing"], []), runs=3)
    run.linear("Collect visits", FROM_PAGES, many_visits, runs=1)
    run.flat("Post one event", EVENTS, lambda: stack.post_events([inputs.tracked(people)]))
    run.flat("Post a page's five events", FROM_PAGES, lambda: visit(5))
    run.linear("Post ten batches", BATCH, post_batches, runs=3)
    run.linear("Post a batch again", BATCH, repeat)
    run.linear("Post a batch from the SDK", BATCH, lambda: visit(batch), runs=3)
    run.linear("Post ten gzipped Segment batches", BATCH, segment_batches, runs=3)
    run.flat("Post a Segment page view", FROM_PAGES, segment_page)
    run.flat("Start RudderStack's library, and track", FROM_PAGES, rudderstack)
    run.flat("Identify a user, by Segment", RECIPIENTS, identify)
    run.linear(
        "Retract events", IDS, lambda: same(stack.post("/v1/events/retract", {"ids": ids})["missing"], []), runs=3
    )

    def post_faulty() -> None:
        faults: list[Json] = [
            {"timestamp": "yesterday"},
            {"element_type": "blink"},
            {"recipients": ["u1"]},
            {"name": ""},
        ]
        for _ in range(run.number(REJECTED) // 20):
            faulty = [{**inputs.tracked(people), **inputs.favourite(faults)} for _ in range(20)]
            count(stack.post("/v1/events", {"events": faulty})["rejected"], 20)

    run.linear("Reject events", REJECTED, post_faulty, runs=1)


def reading(run: Run) -> None:
    stack, day, stored = run.stack, TODAY.date(), run.stack.get("/v1/stats", source="backend")["stored"]
    at_least(stored, run.number(EVENTS))

    def page(wanted: int, **query: object) -> None:
        count(stack.get("/v1/events", SERVER, limit=wanted, **query)["events"], wanted)

    def export(name: str) -> None:
        stack.command("export", "--source", "backend", "--output", name)
        at_least((stack.folder / name).stat().st_size, 20 * stored)

    def stats() -> None:
        same(stack.get("/v1/stats", source="backend", day=day)["stored"], stored)

    run.flat("A page of events", EVENTS, lambda: page(500))
    run.flat("A page of one name's events", EVENTS, lambda: page(50, name="search.run", order="latest"))
    run.linear(
        "Search a day for one user",
        EVENTS,
        lambda: some(stack.every("events", "/v1/events", SERVER, user_id=person(0))),
    )
    run.flat("The latest events", EVENTS, lambda: count(stack.command("tail", "--json").splitlines(), 10))
    run.linear(
        "Export as JSON Lines",
        EVENTS,
        lambda: count(stack.command("export", "--source", "backend").splitlines(), stored),
        runs=3,
    )
    run.linear("Export as gzipped CSV", EVENTS, lambda: export("export.csv.gz"), runs=3)
    run.linear("Export as Parquet", EVENTS, lambda: export("export.parquet"), runs=3)
    run.linear("Stats of an hour that is not yet counted", EVENTS, stats)
    run.linear("Count and archive the day's events", EVENTS, lambda: stack.move_clock(by="2h"), runs=1)
    run.flat("Stats of a day", EVENTS, stats)
    run.flat("Counts of a day", EVENTS, lambda: same(stack.get("/v1/counts", SERVER)["total"], stored))
    run.flat("Why events were rejected", REJECTED, lambda: count(stack.get("/v1/rejections", SERVER)["rejections"], 3))
    run.flat("Why events were rejected", REJECTED, lambda: has(stack.command("rejections"), "no_profile"))
    console(run, "The latest events", EVENTS, "events", "search.run", source="backend")
    console(run, "Why events were rejected", REJECTED, "rejections", "no_profile")

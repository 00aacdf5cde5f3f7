"""Uses every page of the console as a person would, and saves a picture of each."""

# What it imports is installed only in the environment that runs this program.
# mypy: disable-error-code="import-untyped,import-not-found"

import json
import sys
import time
from pathlib import Path

from apps import CONSOLE, Worker, api, producer, settings, wait_until
from confluent_kafka import ShareConsumer
from playwright.sync_api import Locator, Page, expect, sync_playwright

BROWSER, PICTURES = sys.argv[3], Path(sys.argv[4])
MARKUP = "<img src=x onerror=alert(1)>"
QUIET_BROWSER = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def visit(page: Page, route: str, awaited: str) -> None:
    page.goto(f"{CONSOLE}/#/{route}")
    expect(text(page, awaited)).to_be_visible()


def text(page: Page, wanted: str) -> Locator:
    return page.get_by_text(wanted).filter(visible=True).first


def picture(page: Page, name: str) -> None:
    expect(page.locator(".loading")).to_have_count(0)
    page.mouse.move(0, 0)
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        page.screenshot(path=PICTURES / f"{name}-{scheme}.png")


def submit(page: Page, opener: str, **fields: str) -> None:
    page.get_by_role("button", name=opener).first.click()
    for name, value in fields.items():
        page.locator(f"dialog [name={name}]").fill(value)
    page.locator("dialog button").last.click()


def empty_broker(page: Page) -> None:
    pages = {"topics": "No topics", "groups": "No groups", "transactions": "No open", "clients": "No clients"}
    for route, awaited in {**pages, "": "Nothing looks wrong"}.items():
        visit(page, route, awaited)
    picture(page, "empty")


def topics_and_records(page: Page) -> None:
    visit(page, "topics", "No topics")
    submit(page, "Create topic", name="not a name")
    expect(page.locator("dialog [role=alert]")).to_contain_text("not a name")
    page.keyboard.press("Escape")
    submit(page, "Create topic", name="orders", partitions="6", configs="retention.ms=86400000")
    expect(text(page, "No records yet")).to_be_visible()
    submit(page, "Produce", key=MARKUP, value='{"id":9007199254740993,"tags":["a",{}]}', headers="trace=abc")
    text(page, MARKUP).click()
    expect(page.locator("pre").last).to_contain_text('"id": 9007199254740993')

    page.get_by_label("Live tail").check()
    orders = [{"key": f"customer-{n % 17}", "value": {"order": n, "total": n * 3.5, "paid": True}} for n in range(120)]
    api("topics/orders/records", orders)
    api("topics/orders/records", {"key": "blob", "value_base64": "AAAAAAf/aGVsbG8=", "headers": {"schema": "7"}})
    expect(text(page, "blob")).to_be_visible()
    page.get_by_label("Live tail").uncheck()
    expect(text(page, "Load more")).to_be_visible()
    text(page, "blob").click()
    expect(page.locator("pre").last).to_contain_text("00 00 00 00 07 ff 68")
    picture(page, "records")
    page.get_by_role("searchbox").fill('"order": 7,')
    expect(page.locator("details")).to_have_count(1)
    page.locator("summary").click()
    picture(page, "search")

    visit(page, "topics/orders/configs", "86400000")
    submit(page, "Edit", value="3600000")
    expect(text(page, "3600000")).to_be_visible()
    visit(page, "topics/orders/partitions", "Leader")


def grow_and_shrink(group: str, assignor: str) -> list[Worker]:
    def wait_for(count: int) -> None:
        def is_stable() -> bool:
            listed = api(f"groups?search={group}")["groups"]
            history = api(f"groups/{group}/explain")["rebalances"] if listed else []
            return bool(history) and history[-1]["members"] == count

        wait_until(f"{group} has {count} members", is_stable)
        # The calm between rebalances is part of the picture.
        time.sleep(3.5)

    workers = []
    for name in ("worker-a", "worker-b", "worker-c"):
        workers.append(
            Worker(name, group, "orders", partition_assignment_strategy=assignor, auto_commit_interval_ms=60_000)
        )
        wait_for(len(workers))
    workers.pop(0).close()
    wait_for(2)
    return workers


def groups(page: Page) -> None:
    workers = grow_and_shrink("billing", "range") + grow_and_shrink("shipping", "cooperative-sticky")
    for group, promise, gaps in [("billing", "All 6 partitions stopped", 18), ("shipping", "2 of 6 stopped", 7)]:
        visit(page, f"groups/{group}", promise)
        expect(page.locator(".timeline .gap")).to_have_count(gaps)
        picture(page, group)
        page.locator(".timeline").screenshot(path=PICTURES / f"{group}-timeline.png")
    visit(page, "groups/billing/members", "worker-c")
    visit(page, "groups", "shipping")
    picture(page, "groups")

    visit(page, "groups/billing/offsets", "Committed")
    submit(page, "Reset offsets")
    expect(page.locator("dialog [role=alert]")).to_contain_text("stop them first")
    for worker in workers:
        worker.close()
    page.locator("dialog button").last.click()
    expect(text(page, "The lag is now 122")).to_be_visible()
    picture(page, "offsets")


def share_group(page: Page) -> None:
    api("topics", {"name": "jobs", "partitions": 1})
    explicit = {"group_id": "queue", "share_acknowledgement_mode": "explicit"}
    with ShareConsumer(settings("one", **explicit)) as first, ShareConsumer(settings("two", **explicit)) as second:
        first.subscribe(["jobs"])

        def holds_a_record() -> bool:
            api("topics/jobs/records", {"value": "job"})
            return len(first.poll(0.5)) > 0

        wait_until("a member holds a record", holds_a_record)
        second.subscribe(["jobs"])
        wait_until(
            "both have joined", lambda: second.poll(0.1) is not None and api("groups/queue")["member_count"] == 2
        )
        visit(page, "groups/queue", "two joined")
        expect(page.locator(".timeline rect.span")).to_have_count(2)
        picture(page, "share-timeline")
        visit(page, "groups/queue/offsets", "Acquired")
        acquired = page.locator("th").all_text_contents().index("Acquired")
        expect(page.locator("td").nth(acquired)).not_to_have_text("0")
        picture(page, "share")


def trouble(page: Page) -> None:
    visit(page, "controls", "No faults")
    submit(page, "Add fault", error="NOT_ENOUGH_REPLICAS", times="2")
    expect(text(page, "0 of 2")).to_be_visible()
    writer = producer(MARKUP, transactional_id="payments")
    writer.init_transactions()
    writer.begin_transaction()
    for number in range(2000):
        writer.produce("orders", json.dumps({"order": number}), key=f"customer-{number}")
    writer.flush()
    writer.list_topics("oders")
    expect(text(page, "2 of 2")).to_be_visible()
    visit(page, "transactions", "payments")
    visit(page, "topics/orders", "uncommitted")
    visit(page, "clients", "NotEnoughReplicas")
    picture(page, "clients")
    visit(page, "", "Topic near miss")
    picture(page, "overview")
    writer.abort_transaction()

    visit(page, "controls", "No snapshots")
    submit(page, "Save snapshot", name="seeded")
    expect(text(page, "Saved seeded")).to_be_visible()
    submit(page, "Advance a clock")
    expect(text(page, "Advanced by 1 min")).to_be_visible()
    picture(page, "controls")
    submit(page, "Reset broker")
    expect(text(page, "The broker is empty")).to_be_visible()
    submit(page, "Restore")
    expect(text(page, "Restored seeded")).to_be_visible()
    visit(page, "topics", "orders")


def deleting(page: Page) -> None:
    for collection, name, awaited in [("groups", "billing", "shipping"), ("topics", "orders", "oders")]:
        visit(page, f"{collection}/{name}", "Delete")
        submit(page, "Delete")
        expect(text(page, f"Deleted {name}")).to_be_visible()
        expect(page.get_by_role("link", name=awaited, exact=True)).to_be_visible()
        assert name not in [each["name"] for each in api(collection)[collection]]


with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=BROWSER, args=QUIET_BROWSER)
    tab = browser.new_page(viewport={"width": 1360, "height": 860})
    expect.set_options(timeout=30_000)
    faults: list[str] = []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda line: faults.append(line.text) if "Failed to load resource" not in line.text else None)
    tab.on("request", lambda sent: faults.append(sent.url) if not sent.url.startswith(CONSOLE) else None)
    try:
        for part in (empty_broker, topics_and_records, groups, share_group, trouble, deleting):
            part(tab)
    finally:
        tab.screenshot(path=PICTURES / "last.png")
        print(*faults, sep="\n", file=sys.stderr)
    assert not faults

"""The page of `tfr serve`, in headless Chromium."""

import io
import os
import re
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright
from record_files import damage, example, framed, noise, png, write_numbered, write_rows

SAMPLE = Path(__file__).parents[2] / "examples/sample"
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("this test needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, breaks the content policy, or asks another host."""
    page = browser.new_page(viewport={"width": 1200, "height": 800})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on(
        "request", lambda sent: sent.url.startswith(("http://127.0.0.1:", "data:")) or faults.append(sent.url)
    )
    yield page
    page.close()
    assert faults == []


def boxed(number, names):
    """A dark picture with a box of each class, side by side."""
    lefts = [0.5 * place for place in range(len(names))]
    return {
        "image/encoded": png(noise(40, 80, 3, seed=number) // 4),
        "depth": png(noise(10, 20, seed=number)),
        "image/object/bbox/xmin": lefts,
        "image/object/bbox/xmax": [left + 0.25 for left in lefts],
        "image/object/bbox/ymin": [0.5] * len(names),
        "image/object/bbox/ymax": [1.0] * len(names),
        "image/object/class/text": names,
    }


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.get_by_label(label, exact=True).press("Enter")


def expect_rows(page, rows):
    expect(page.locator("[data-row] > :first-child")).to_have_text([str(row) for row in rows])


def expect_loaded(image, width):
    expect(image).to_have_js_property("naturalWidth", width)


def test_pictures_with_boxes(page, serve, tmp_path):
    rows = [boxed(n, ["cat", "dog"] if n < 2 else ["cat"]) for n in range(5)]
    page.goto(serve(write_rows(tmp_path / "d.tfrecord", rows)).link)
    expect(page.locator(".tile .box")).to_have_count(7)
    first = page.locator(".tile").first
    expect_loaded(first.locator("img"), 80)
    picture = first.locator("img").bounding_box()
    dog = first.locator(".box", has_text="dog").bounding_box()
    assert dog["x"] == pytest.approx(picture["x"] + picture["width"] / 2, abs=1)
    assert dog["y"] == pytest.approx(picture["y"] + picture["height"] / 2, abs=1)
    assert dog["width"] == pytest.approx(picture["width"] / 4, abs=1)

    expect(page.get_by_label("Crops of dog")).to_have_text("2 crops")
    page.get_by_role("checkbox", name="cat").uncheck()
    expect(page.locator(".tile .box")).to_have_text(["dog", "dog"])
    page.get_by_label("Crops of dog").click()
    expect(page.locator("#count")).to_have_text("2 crops")
    expect_loaded(first.locator("img"), 20)

    page.go_back()
    page.reload()
    expect(page.locator(".tile .box")).to_have_text(["dog", "dog"])
    page.get_by_label("Picture key").select_option("depth")
    expect_loaded(first.locator("img"), 20)


def test_a_record_by_keyboard_and_its_download(page, serve, tmp_path):
    rows = [boxed(n, ["cat"]) for n in range(5)]
    page.goto(serve(write_rows(tmp_path / "d.tfrecord", rows)).link)
    page.locator("[data-row='0']").focus()
    for key in ["ArrowRight", "Enter", "ArrowRight", "ArrowRight"]:
        page.keyboard.press(key)
    expect(page.locator("#record h2")).to_have_text("Record 3")
    page.reload()
    with page.expect_download() as download:
        page.get_by_role("link", name="encoded.png").click()
    assert Path(download.value.path()).read_bytes() == rows[3]["image/encoded"]
    page.keyboard.press("Escape")
    expect(page.locator("[data-row='3']")).to_be_focused()


def test_switching_datasets_in_a_narrow_dark_frame(page, serve):
    page.set_viewport_size({"width": 420, "height": 600})
    page.emulate_media(color_scheme="dark")
    page.goto(serve(SAMPLE).link)
    expect(page.locator("#count")).to_have_text("12 records")
    page.get_by_label("Dataset").select_option("train")
    expect(page).to_have_title(re.compile("^train"))
    expect_loaded(page.locator(".tile img").first, 224)
    assert page.evaluate("document.documentElement.scrollWidth") == 420
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 27)")
    click(page, "Keys")
    expect(page.locator("#sidebar")).to_be_visible()


def test_a_table_is_filtered_searched_sorted_and_taken_away(page, serve, tmp_path):
    rows = [{"kind": ["ant", "bee"][n % 2], "size": 10 - n, "note": f"Number {n % 4}"} for n in range(8)]
    page.goto(serve(write_rows(tmp_path / "d.tfrecord", rows)).link)
    expect(page.locator(".heading span")).to_have_text(["#", "kind", "note", "size"])
    click(page, "bee: 4")
    expect_rows(page, [1, 3, 5, 7])
    enter(page, "Search text", "number 3")
    expect_rows(page, [3, 7])
    page.get_by_label("Sort by").select_option("size")
    expect_rows(page, [7, 3])

    click(page, "Take away")
    expect(page.locator("#takeaway code").first).to_contain_text("--rows rows.txt")
    with page.expect_download() as download:
        page.get_by_role("link", name="rows.txt").click()
    assert Path(download.value.path()).read_text() == "7\n3\n"
    click(page, "Close")

    enter(page, "Filter", "size>99")
    expect(page.locator("#notice")).to_contain_text("No record matches")
    enter(page, "Filter", "sise>1")
    expect(page.locator("#notice")).to_contain_text("the nearest are size")
    click(page, "Clear")
    click(page, "Shuffle")
    expect(page.locator("[data-row]")).to_have_count(8)
    shuffled = [int(text) for text in page.locator("[data-row] > :first-child").all_inner_texts()]
    assert sorted(shuffled) == list(range(8))
    page.reload()
    expect_rows(page, shuffled)


def test_a_million_records_scroll_and_jump(page, serve, tmp_path):
    source = tmp_path / "d.tfrecord"
    source.write_bytes(framed(example({"n": 0})) * 1_000_000)
    page.goto(serve(source).link)
    expect(page.locator("#count")).to_have_text("1,000,000 records")
    enter(page, "Go to record", "765,432")
    expect(page.locator("[data-row='765432']")).to_be_in_viewport()
    expect(page).to_have_url(re.compile("at=765432"))
    page.reload()
    expect(page.locator("[data-row='765432']")).to_be_in_viewport()
    page.locator(".viewport").evaluate("viewport => viewport.scrollTop = viewport.scrollHeight")
    expect(page.locator("[data-row='999999']")).to_be_in_viewport()
    assert page.locator("[data-position]").count() < 50


def test_tiles_do_not_wait_for_the_scan(page, serve):
    page.route(re.compile("api/summary"), lambda never_answered: None)
    page.goto(serve(SAMPLE / "test").link)
    expect_loaded(page.locator(".tile img").first, 224)
    expect(page.get_by_role("progressbar")).to_be_visible()


def test_sound_plays_and_long_lists_are_paged(page, serve, tmp_path):
    file = io.BytesIO()
    with wave.open(file, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2 * 4000))
    row = {"clip": file.getvalue(), "samples": np.sin(np.arange(16_000) / 9), "ids": 2**60 + np.arange(250)}
    page.goto(
        serve(write_rows(tmp_path / "d.tfrecord", [row]), "--as", "samples=audio:8000").link + "&record=0"
    )
    expect(page.get_by_label("clip").locator("audio")).to_have_js_property("duration", 0.5)
    expect(page.get_by_label("samples", exact=True).locator("audio")).to_have_js_property("duration", 2)
    ids = page.get_by_role("region", name="ids")
    expect(ids.locator(".plot path")).to_have_count(1)
    ids.get_by_text("Values").click()
    ids.get_by_role("button", name="Last").click()
    expect(ids.locator("li")).to_have_text([str(2**60 + n) for n in range(200, 250)])


def test_an_episode_plays_with_its_numbers_in_step(page, serve, tmp_path):
    row = {
        "steps/image": [png(noise(8, 10 + step, 3)) for step in range(5)],
        "steps/action": np.arange(10.0),
        "steps/instruction": [f"do {step}" for step in range(5)],
    }
    page.goto(serve(write_rows(tmp_path / "d.tfrecord", [row])).link + "&record=0&step=2")
    frame = page.locator("#record img")
    expect_loaded(frame, 12)
    expect(page.locator(".now")).to_have_text(["4.0, 5.0", "do 2"])
    expect(page.locator(".plot path")).to_have_count(2)
    click(page, "Play")
    expect(page).to_have_url(re.compile("step=4"))
    expect_loaded(frame, 14)
    expect(page.locator(".now")).to_have_text(["8.0, 9.0", "do 4"])
    assert page.locator(".mark").evaluate("mark => mark.style.left") == "100%"


def test_guesses_are_compared_and_their_hint_is_copied(page, serve, tmp_path):
    y, x = np.mgrid[:30, :44]
    smooth = [
        np.dstack([128 + 90 * np.sin(x / 9 + n + c) * np.cos(y / 7) for c in range(3)]) for n in range(4)
    ]
    rows = [{"raw": (picture.astype(np.uint8) + noise(30, 44, 3) // 64).tobytes()} for picture in smooth]
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(serve(write_rows(tmp_path / "d.tfrecord", rows)).link)
    page.locator(".tile", has_text="a guess").first.click()
    likeliest = page.locator(".guess").first
    expect_loaded(likeliest.locator("img"), 44)
    expect(page.locator(".guess").nth(1)).to_contain_text("less likely")
    likeliest.get_by_role("button", name="Copy").click()
    expect(likeliest).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "--as 'raw=uint8[30,44,3]'"


def test_damage_is_shown_with_its_cause(page, serve, tmp_path):
    rows = [boxed(n, ["cat"]) for n in range(5)]
    rows[1]["image/object/bbox/xmax"] = [7.0]
    rows[4]["image/encoded"] = rows[4]["image/encoded"][:200]
    page.goto(serve(damage(write_rows(tmp_path / "d.tfrecord", rows), 3)).link)
    expect(page.locator("[data-row='3']")).to_contain_text("Damaged")
    expect(page.locator("[data-row='4']")).to_contain_text("does not decode")
    click(page, "Problems")
    expect(page.locator(".tile")).to_contain_text(["out of the range", "checksum"])
    page.locator("[data-row='3']").click()
    expect(page.locator("#record .error")).to_contain_text("checksum")


def test_awkward_strings_stay_text(page, serve, tmp_path):
    rows = [{**boxed(0, [MARKUP]), f"{MARKUP} ?#%/&": "</script>\u202e" + MARKUP}]
    page.goto(serve(write_rows(tmp_path / f"{MARKUP}.tfrecord", rows)).link)
    expect(page.locator(".tile .box")).to_have_text(MARKUP)
    page.get_by_label(f"Crops of {MARKUP}").click()
    expect(page.locator("#count")).to_have_text("1 crop")
    click(page, "Table")
    page.locator("[data-row='0']").click()
    awkward = page.get_by_role("region", name=f"{MARKUP} ?#%/&")
    expect(awkward.locator("li")).to_have_text("</script>\u202e" + MARKUP)
    with page.expect_download() as download:
        awkward.get_by_role("link").first.click()
    assert MARKUP in Path(download.value.path()).read_text()
    assert page.locator("img[src=x]").count() == 0


def test_it_works_under_a_prefix_and_says_when_the_server_has_gone(page, serve, tmp_path):
    served = serve(write_numbered(tmp_path / "d.tfrecord", 3))
    asked = []

    def proxy(route):
        asked.append(route.request.url)
        route.fulfill(response=route.fetch(url=route.request.url.replace("/proxy/8/", "/")))

    page.route("**/*", proxy)
    page.goto(served.link.replace("/?", "/proxy/8/?"))
    expect(page.get_by_role("button", name="2: 1")).to_be_visible()
    assert [url for url in asked if "/proxy/8/" not in url] == []
    page.route("**/*", lambda route: route.abort())
    click(page, "Shuffle")
    expect(page.locator("#notice")).to_contain_text("The server does not answer")

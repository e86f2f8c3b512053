"""The pages in Chromium, at desk and phone width."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright
from support import analyse, mixture

import mixreport

pytestmark = pytest.mark.browser
NAMES = ["beta_amyloid_ratio_in_plasma", "Alpha", "gamma", "Delta", *(f"m{at}" for at in range(10))]
# The words that a line break falls within.
BROKEN = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range();
  while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/[A-Za-z]{4,}/g)) {
    if (!walker.currentNode.parentElement.closest(".name") || walker.currentNode.parentElement.closest("small"))
    continue; range.setStart(walker.currentNode, word.index); range.setEnd(walker.currentNode, word.index +
    word[0].length); if (range.getClientRects().length > 1) found.push(word[0]);
  }
  return found;
}"""


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder, rng, cases = tmp_path_factory.mktemp("pages"), np.random.default_rng(0), mixture(160)[1]
    frame = pd.DataFrame({name: rng.normal(10 + (5 - at / 3) * cases) for at, name in enumerate(NAMES)})
    analyse(frame.assign(group=np.where(cases, "case", "control"))).save(folder, pdf=False)
    mixreport.screen(frame, top=3, genes_in="columns").save(folder, pdf=False)
    return folder


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(params=[1200, 375])
def page(browser, request):
    page, errors = browser.new_page(viewport={"width": request.param, "height": 500}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


def shown(page, selector):
    return [cell.inner_text().strip() for cell in page.locator(selector).all() if cell.is_visible()]


def test_the_summary_sorts_filters_and_keeps_its_headings(pages, page):
    page.goto((pages / "report.html").as_uri())
    page.click("#overview th:has-text('Marker') button")
    assert shown(page, "#overview tbody a") == sorted(NAMES, key=str.casefold)
    for _ in range(2):
        page.click("#overview th:has-text('AUC') button")
    areas = [float(cell.get_attribute("data-order")) for cell in page.locator("#overview td[data-title=AUC]").all()]
    assert areas == sorted(areas, reverse=True)
    page.locator("#overview tbody tr").nth(6).evaluate("row => row.scrollIntoView()")
    assert page.locator("#overview thead").bounding_box()["y"] == pytest.approx(0, abs=1)
    page.fill("#filter", "ALPH")
    assert shown(page, "#overview tbody a") == ["Alpha"]
    page.click("#overview tbody a:visible")
    page.click("section:target .back")
    assert abs(page.locator("#summary").bounding_box()["y"]) < 20


def test_nothing_is_cut_off_without_a_cue_or_broken_within_a_word(pages, page):
    page.goto((pages / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(BROKEN) == []
    cues = page.evaluate("""[...document.querySelectorAll('.scroll')]
      .filter(each => each.scrollWidth > each.clientWidth + 1)
      .map(each => getComputedStyle(each, '::before').content)""")
    assert all("more columns" in cue for cue in cues) and bool(cues) == (page.viewport_size["width"] < 640)
    assert page.locator("section.page:not(#summary)").count() <= page.locator(".back").count()
    page.emulate_media(media="print")
    assert page.locator(".track i").first.evaluate("each => getComputedStyle(each).printColorAdjust") == "exact"


def test_the_screen_stays_in_step_and_links_to_its_pictures(pages, page):
    page.goto((pages / "screen.html").as_uri())
    page.click("#ranking th:has-text('Marker') button")
    assert shown(page, "#ranking td:nth-child(2)") == sorted(NAMES, key=str.casefold)
    name = page.locator("#ranking a").first.inner_text()
    page.locator("#ranking a").first.click()
    title, picture = page.locator("figure:target .name"), page.locator("figure:target img")
    assert title.inner_text().endswith(name) and title.bounding_box()["y"] < picture.bounding_box()["y"]
    page.fill("#filter", "gam")
    page.goto((pages / "report.html").as_uri())
    page.go_back()
    page.wait_for_function("() => document.readyState === 'complete'")
    wanted = page.input_value("#filter")
    assert (
        shown(page, "#ranking td:nth-child(2)") == ["gamma"]
        if wanted
        else len(shown(page, "#ranking tbody tr")) == len(NAMES)
    )

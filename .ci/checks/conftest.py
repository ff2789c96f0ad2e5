import shutil
from collections.abc import Iterator
from pathlib import Path

import histories
import pytest
from playwright.sync_api import Browser, Page, sync_playwright
from sandbox import Sandbox


@pytest.fixture
def box(tmp_path: Path) -> Sandbox:
    return Sandbox(tmp_path)


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium") or shutil.which("google-chrome"))
        yield browser
        browser.close()


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A page on which no script may fail."""
    page = browser.new_page()
    failures: list[str] = []
    page.on("pageerror", lambda error: failures.append(str(error)))
    yield page
    page.close()
    assert failures == []


@pytest.fixture(scope="session")
def team(tmp_path_factory: pytest.TempPathFactory) -> histories.Team:
    """One repository for all the checks that only look at it."""
    return histories.team(Sandbox(tmp_path_factory.mktemp("team")))


@pytest.fixture(scope="module")
def team_site(team: histories.Team) -> Iterator[str]:
    with histories.served(team.box) as url:
        yield url

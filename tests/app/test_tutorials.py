import re

import pytest

from benchmarks.browser import Driver
from benchmarks.tutorials import DOCS, TUTORIALS


@pytest.mark.parametrize("tutorial", TUTORIALS)
def test_a_tutorial_can_be_followed(tutorial, shared_server, browser_page):
    pictures = []
    browser_page.goto(shared_server[0])
    tutorial(Driver(browser_page), pictures.append)
    written = (DOCS / f"tutorial-{tutorial.__name__}.md").read_text(encoding="utf-8")
    assert re.findall(r"\(images/(.*?)\.png\)", written) == pictures
    assert all((DOCS / f"images/{name}.png").is_file() for name in pictures)

"""The generated pages are current, their examples are valid, and links lead somewhere."""

import re

import pytest
from dialect_pages import INTRODUCTIONS, checks, examples, ops_of
from npuc.api.passes import new_context
from npuc.dialects import nn
from npuc.formats.ir import parse_ir
from pages import DOCS, PAGES


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_is_current(name):
    is_current = (DOCS / name).read_text(encoding="utf-8") == PAGES[name]()
    assert is_current, "run `python tests/pages.py`, which writes all the generated pages"


@pytest.mark.parametrize("dialect", INTRODUCTIONS)
def test_each_op_has_an_example_that_verifies(dialect):
    assert sorted(examples(dialect)) == [cls.name for cls in ops_of(dialect)]
    module = parse_ir("\n".join(examples(dialect).values()).encode(), dialect, new_context())
    for function in module.ops:
        assert function.sym_name.data in {op.name for op in function.walk()}


def test_checks_are_found_in_methods_and_helpers():
    assert {"a branch takes no arguments", "a region must end in nn.yield"} <= {*checks(nn.If)}


@pytest.mark.parametrize(
    "page", sorted([DOCS.parent / "README.md", *DOCS.rglob("*.md")]), ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"

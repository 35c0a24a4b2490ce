"""The manual names every command, and its links lead somewhere."""

import re
from pathlib import Path

import click

from server.commands import skywave

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
MANUAL = "\n".join(PAGES.values())


def test_every_command_is_in_the_manual():
    commands = skywave.list_commands(click.Context(skywave))
    assert [name for name in commands if f"skywave {name}" not in MANUAL] == []


def test_links_between_pages_resolve():
    links = [
        page.parent / target
        for page, text in PAGES.items()
        for target in re.findall(r"\]\((?!http)([^)#]+)", text)
    ]
    assert links and [link for link in links if not link.exists()] == []


def test_the_architecture_names_real_files_and_every_layer():
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", PAGES[ROOT / "docs" / "architecture.md"]))
    places = ROOT, ROOT / "server", ROOT / "graph", ROOT / "graph" / "store"
    assert [name for name in named if not any((at / name).exists() for at in places)] == []
    layers = [
        path.name + "/" * path.is_dir()
        for package in places[1:3]
        for path in package.iterdir()
        if path.name[0] != "_"
    ]
    assert len(layers) > 40 and set(layers) <= named

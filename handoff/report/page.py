"""A document as one self-contained web page. It has no script and loads nothing."""

from pathlib import Path

import jinja2

from handoff import calls
from handoff.citations import split_at_citations
from handoff.report import account
from handoff.seed import render
from handoff.seed.compose import Seed
from handoff.seed.draft import Draft
from handoff.wrapper import printable


def render_page(seed: Seed, draft: Draft) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    record = draft.record
    nodes = record.document.nodes
    # Episodes are drawn equally wide: by their message counts, some would be too thin to click.
    edges = sorted({edge for node in nodes for edge in (node.start, node.end)})
    places = {edge: number / (len(edges) - 1) for number, edge in enumerate(edges)}
    html = environment.get_template("page.html.j2").render(
        document=record.document,
        about=render.describe_sources(record),
        places=places,
        layers=[
            [n for n in nodes if n.layer == layer] for layer in sorted({n.layer for n in nodes}, reverse=True)
        ],
        nodes=record.nodes,
        parents={child: node.id for node in nodes for child in node.children},
        messages=record.messages,
        status=calls.status,
        describe=calls.describe,
        seed=seed,
        draft=draft,
        quoted=account.quoted_messages(draft),
        split_at_citations=split_at_citations,
        spending=account.count_spending(seed, draft),
        tallies=account.count_kept(draft),
    )
    return printable(html)

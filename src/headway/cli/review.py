"""`headway review`."""

import signal
import time
from contextlib import suppress
from pathlib import Path
lazy import threading
lazy import webbrowser

import click

from headway.cli import options
from headway.cli.output import json_option, print_line, print_notes, print_result, working


@click.command(short_help="Tag errors and check labels on a local page.")
@click.argument("run", required=False)
@click.option("--size", type=int, default=100, metavar="N", help="The rows in each queue. [default: 100]")
@click.option("--audit", type=click.Choice(["dev", "train"]), default="dev", help="Whose labels the audit measures.")
@click.option("--port", type=int, default=0, metavar="N", help="[default: a free one]")
@click.option("--browser/--no-browser", default=True, help="Whether to open the page in a browser.")
@click.option("--summary", is_flag=True, help="Print the ceilings and the audit so far.")
@click.option("--export", metavar="FILE.csv", type=options.OUTPUT, help="Write the tags, notes and corrections.")
@click.option("--import", "source", metavar="FILE.csv", help="Read them back.")
@click.option("--revert", is_flag=True, help="Take every correction back.")
@options.encoding
@options.project
@json_option
def review(
    run: str | None, size: int, audit: str, port: int, browser: bool, summary: bool, export: Path | None,
    source: str | None, revert: bool, encoding: str | None, project: str, trust: list[str], as_json: bool,
) -> None:  # fmt: skip
    """Serve a page on this computer for RUN (by default the best), until Ctrl-C. Every key press is saved at once.

    With --summary, --export, --import or --revert there is no page.
    """
    with working() as progress:
        opened = options.opened(project, trust, progress)
        session = click.get_current_context().with_resource(opened.review(run, size=size, audit=audit))
        if source:
            session.load(source, encoding)
        if export:
            session.export(export)
        if revert:
            session.revert()
        url = None if summary or export or source or revert else session.serve(port)
    if url is not None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            _wait(url, opened.notes, browser, as_json)
    if url is None or not as_json:
        with working():
            result = session.summary()
        print_result(result, as_json)
    if export:
        print_line(f"Written: {export}", err=as_json)


def _wait(url: str, notes: list[str], browser: bool, as_json: bool) -> None:
    print_notes({"url": url, "notes": notes}, [*notes, "Review at this address, and press Ctrl-C when done:"], as_json)
    click.echo(url, err=as_json)
    notes.clear()
    if browser:  # some browsers return only when they are closed
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    while True:
        time.sleep(3600)

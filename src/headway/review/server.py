"""The page's server. It answers only the browser that was given its address, on this computer."""

import io
import logging
import secrets
import socket
import threading
from typing import Any, Self

import waitress
from flask import Flask, Response, abort, jsonify, render_template, request, send_file
from waitress import wasyncore

from headway.data.errors import InputError
from headway.data.limits import LARGEST_REQUEST
from headway.review.desk import DONE, Desk
from headway.review.screen import screen
lazy from headway.views.media import encoded

_QUEUE = f"<any({', '.join(DONE)}):queue>"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(desk: Desk, token: str, hosts: set[str]) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.before_request
    def admit() -> None:
        # A cookie would go to every other port of this computer too, so the token travels with each request.
        given, origin = request.headers.get("X-Token") or request.args.get("token", ""), request.headers.get("Origin")
        if request.headers.get("Host") not in hosts or origin not in (None, f"http://{request.host}"):
            abort(403, "This page answers only at the address that headway review printed.")
        if not secrets.compare_digest(given.encode(errors="replace"), token.encode()):
            abort(403, "Open the whole address that headway review printed, token and all.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[Response, int]:
        return jsonify(error=str(error)), 400

    @app.get("/")
    def page() -> str:
        return render_template("review.html", token=token)

    @app.get("/<any('review.js', 'review.css'):name>")
    def asset(name: str) -> Response:
        with app.open_resource(f"static/{name}") as file:
            return Response(file.read(), mimetype="text/css" if name.endswith("css") else "text/javascript")

    @app.get(f"/api/{_QUEUE}")
    def look(queue: str) -> Response:
        return jsonify(screen(desk, queue, request.args.get("position", type=int)))

    @app.post(f"/api/{_QUEUE}/<int:row>")
    def act(queue: str, row: int) -> Response:
        match request.get_json():
            case {"action": str(action), "value": str(value)}:
                desk.act(queue, row, action, value)
            case _:
                raise InputError("Send an action and a value, both as text.")
        return jsonify(screen(desk, queue, desk.queues[queue].index(row) + (action in ("seen", "label"))))

    @app.get("/media/<int(max=999999999999):row>/<int:column>")
    def media(row: int, column: int) -> Response:
        files = desk.files(row)
        if column >= len(files) or (file := encoded(files[column][0], small=False)) is None:
            abort(404)
        return send_file(io.BytesIO(file.content), file.mimetype, conditional=True)  # a player asks for ranges

    @app.post("/api/undo")
    def undo() -> Response:
        if (undone := desk.store.marks.undo(list(DONE))) is None:
            raise InputError("There is nothing to undo.")
        queue, row = undone
        return jsonify(screen(desk, queue, desk.queues[queue].index(row) if row in desk.queues[queue] else None))

    return app


class Server:
    def __init__(self, desk: Desk, port: int) -> None:
        token, hosts = secrets.token_urlsafe(24), set[str]()
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's first few requests do queue
        self._channels: dict[int, Any] = {}
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except (OSError, OverflowError) as error:
            raise InputError(f"Port {port} cannot be used: {error}. Leave --port out to take a free one.") from error
        self._server = waitress.create_server(
            make_app(desk, token, hosts), self._channels, sockets=[listener], threads=1, ident=None,
            max_request_body_size=LARGEST_REQUEST,
        )  # fmt: skip
        port = listener.getsockname()[1]
        hosts.update(f"{name}:{port}".removesuffix(":80") for name in ("127.0.0.1", "localhost"))
        self.url = f"http://127.0.0.1:{port}/?token={token}"
        self._thread = threading.Thread(target=self._server.run, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        """Let the request in hand finish. The loop ends once it has no channels, which only it may close."""
        self._server.task_dispatcher.shutdown()
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join()

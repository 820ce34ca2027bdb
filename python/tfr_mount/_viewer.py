"""The viewer of `tfr serve`, in a notebook's frame."""

import html
import os
import sys

from . import _native

# A frame outlives the object that showed it, so servers run until they are closed.
_running: set[_native.Server] = set()


class Viewer:
    """A running viewer, which a notebook shows as a frame. `Dataset.show` makes one.

    Attributes:
        url: Its link, with the token, for a browser on this machine.
    """

    def __init__(self, server: _native.Server, height: int) -> None:
        self.url = server.link
        self._port = server.port
        self._query = f"?token={server.token}"
        self._height = height
        self._server: _native.Server | None = server
        _running.add(server)

    def close(self) -> None:
        """Stops the server. Otherwise it runs as long as the process does."""
        if self._server is not None:
            _running.discard(self._server)
            self._server = None

    def __repr__(self) -> str:
        return f"<tfr_mount.Viewer at {self.url}>"

    def _repr_html_(self) -> str:
        # There the browser is on another machine, and only the notebook's own proxy reaches this one.
        if "google.colab" in sys.modules:
            return self._in_colab()
        hub = os.environ.get("JUPYTERHUB_SERVICE_PREFIX")
        return self._frame(self.url if hub is None else f"{hub}proxy/{self._port}/{self._query}")

    def _frame(self, url: str) -> str:
        style = f"width:100%;height:{self._height}px;border:1px solid rgba(128,128,128,.35);border-radius:6px"
        return (
            f'<iframe id="tfr-{self._port}" title="tfr serve" src="{html.escape(url)}" '
            f'allow="clipboard-write" style="{style}"></iframe>'
        )

    def _in_colab(self) -> str:
        return (
            f"{self._frame('about:blank')}<script>"
            f"google.colab.kernel.proxyPort({self._port}, {{cache: false}}).then((url) => {{"
            f'document.getElementById("tfr-{self._port}").src = new URL("{self._query}", url);'
            "});</script>"
        )

"""Render figures as PNG and PDF, in a worker process if one was started.

Figures take up to half of a run on a small table, and matplotlib holds the GIL throughout. This module is outside
`report` so that the worker process imports only matplotlib.
"""

import io
import pickle
import subprocess
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import cloudpickle
import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

_DPI = 300

type Images = dict[str, bytes]
"""Format -> file content."""
type _Response = tuple[Images, list[Warning]]


def render_png(figure: Figure) -> bytes:
    """Render at 300 dpi. The layout is then frozen, so that saving the figure again does not recompute it."""
    original_dpi = figure.dpi
    figure.set_dpi(_DPI)
    # `savefig` would draw the figure twice: once for the layout, and once for the pixels.
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    figure.set_dpi(original_dpi)
    figure.set_layout_engine("none")
    figure.set_layout_engine(None)
    file = io.BytesIO()
    image.save(file, "png", compress_level=4, dpi=(_DPI, _DPI))
    return file.getvalue()


def render_pdf(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def render_images(figure: Figure, formats: Sequence[str]) -> Images:
    """`formats` holds "png", "pdf" or both in that order, since the PNG fixes the layout."""
    return {name: render_png(figure) if name == "png" else render_pdf(figure) for name in formats}


@dataclass(frozen=True)
class PendingImages:
    request: bytes
    response: Future[_Response]

    def wait(self) -> Images:
        """Return the images, and issue the warnings of their rendering.

        If the worker has not started on them, this process renders them. So waiting for the last figure first keeps
        both cores in use.
        """
        if self.response.cancel():
            images, issued_warnings = _handle_request(*pickle.loads(self.request))
        else:
            images, issued_warnings = self.response.result()
        for warning in issued_warnings:
            warnings.warn(warning, stacklevel=1)
        return images


class RenderingWorker:
    """A process that runs `render_images`, and exits when this process does."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # On Windows, inheriting the kernel's temporary working directory would prevent its deletion.
            cwd=Path(__file__).parents[1],
        )
        self._executor = ThreadPoolExecutor(1)

    def submit(self, figure: Figure, formats: Sequence[str]) -> PendingImages:
        """Render `figure` in its current state, without waiting."""
        settings = {name: mpl.rcParams[name] for name in mpl.rcParams if name != "backend"}
        # Tick formatters may be lambdas, which `pickle` refuses.
        request = cloudpickle.dumps((figure, formats, settings))
        return PendingImages(request, self._executor.submit(self._send_request, request))

    def _send_request(self, request: bytes) -> _Response:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(request)
        self.process.stdin.flush()
        return pickle.load(self.process.stdout)


_worker: RenderingWorker | None = None


def start_worker() -> None:
    """Make `start_rendering` use a worker for the rest of this process."""
    global _worker
    _worker = RenderingWorker()


def start_rendering(figure: Figure, formats: Sequence[str]) -> Images | PendingImages:
    """Queue the figure for the worker if there is one, and otherwise render it now."""
    if _worker:
        # Not every figure can be pickled: one with a categorical axis cannot, for example.
        with suppress(TypeError, pickle.PicklingError):
            return _worker.submit(figure, formats)
    return render_images(figure, formats)


def _handle_request(figure: Figure, formats: Sequence[str], settings: dict[Any, Any]) -> _Response:
    with mpl.rc_context(settings), warnings.catch_warnings(record=True) as caught:
        images = render_images(figure, formats)
    return images, [each.message for each in caught if isinstance(each.message, Warning)]


def _serve_requests() -> None:
    import_module("matplotlib.backends.backend_pdf")
    requests: Any = sys.stdin.buffer
    while requests.peek():
        pickle.dump(_handle_request(*pickle.load(requests)), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve_requests()

from contextlib import suppress

import pytest

from analysis_lib import rendering
from analysis_lib.report import style

FORMATS = ["png", "pdf"]


def draw_figure(title="$5 to $10"):
    figure, axes = style.create_figure(1.5)
    axes.plot([0, 0.5], [1, 2])
    axes.set_title(title)
    axes.xaxis.set_major_formatter(style.AS_PERCENT)
    return figure


@pytest.fixture
def worker(monkeypatch):
    worker = rendering.RenderingWorker()
    monkeypatch.setattr(rendering, "_worker", worker)
    yield worker
    with suppress(BrokenPipeError), worker.process:
        worker.process.kill()


def test_images_do_not_depend_on_which_process_renders_them(worker):
    figures = draw_figure(), draw_figure()
    first, second = (rendering.start_rendering(figure, FORMATS) for figure in figures)
    for figure in figures:
        figure.clear()
    # The worker is still starting, so it has not reached the second figure.
    local_images = second.wait()
    assert second.response.cancelled()
    first.response.result()
    assert first.wait() == local_images == rendering.render_images(draw_figure(), FORMATS)


def test_figure_with_categorical_axis_is_rendered_in_both_formats(worker):
    def draw_bars():
        figure, axes = style.create_figure(1.5)
        axes.barh(["female", "male"], [1, 2])
        return figure

    assert rendering.start_rendering(draw_bars(), FORMATS) == rendering.render_images(draw_bars(), FORMATS)


def test_worker_returns_warnings_and_exits_when_its_input_closes(worker):
    pending = worker.submit(draw_figure("\ue123"), ["png"])
    pending.response.result()
    with pytest.warns(UserWarning, match="Glyph"):
        pending.wait()
    worker.process.communicate(timeout=60)
    assert worker.process.returncode == 0


def test_waiting_raises_if_the_worker_died(worker):
    worker.process.kill()
    worker.process.wait()
    with pytest.raises(OSError):
        worker.submit(draw_figure(), FORMATS).response.result()

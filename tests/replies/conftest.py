import functools

import pytest

from tests.replies import playing


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def play(request):
    """`playing.play`, once for a plain caller and once for a streaming one."""
    return functools.partial(playing.play, stream=request.param)

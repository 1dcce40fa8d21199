import pytest

from pcl_ga.errors import InputError
from pcl_ga.io import read


@pytest.fixture
def saved(tmp_path):
    def save(content, name="cloud.pcd"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.fixture
def refusal():
    """The message for a file that can't be read, checked to be one line that names it."""

    def message_for(path, naming=None, **options):
        with pytest.raises(InputError) as raised:
            read(path, **options)
        message = str(raised.value)
        assert str(naming or path) in message
        assert len(message.splitlines()) == 1
        return message

    return message_for

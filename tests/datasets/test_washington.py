"""Every download here is from a server on loopback that the test starts."""

import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from threading import Thread

import pytest
from filelock import FileLock

from pcl_ga.datasets.washington import download_washington
from pcl_ga.errors import InputError

CONTENT = bytes(range(256)) * 400


def archive(*members):
    with tarfile.open(fileobj=(stream := BytesIO()), mode="w") as tar:
        for member in members:
            member.size = len(CONTENT) if member.isfile() else 0
            tar.addfile(member, BytesIO(CONTENT))
    return stream.getvalue()


def clouds_of(name):
    folder = f"rgbd-dataset/{name.rpartition('_')[0]}/{name}"
    return [tarfile.TarInfo(f"{folder}/{name}_1_{frame}.pcd") for frame in (1, 2)]


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        content = self.server.archives.get(self.path[1:].removesuffix(".tar"))
        if content is None or self.server.is_down:
            self.send_error(503 if self.server.is_down else 404)
            return None
        wanted = self.headers["Range"] if self.server.takes_ranges else None
        body = content[int(wanted[6:-1]) :] if wanted else content
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()[: self.server.drops_after]
        self.server.sent += len(body)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    takes_ranges, is_down, drops_after, sent = True, False, None, 0

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder = folder
        names = ("apple_1", "bell_pepper_2", "bell_pepper_7")
        self.archives = {name: archive(*clouds_of(name)) for name in names}

    def download(self, *categories):
        url = f"http://127.0.0.1:{self.server_port}/"
        return download_washington(self.folder, categories, base_url=url)

    def files(self):
        paths = (path for path in self.folder.parent.rglob("[!.]*") if not path.is_dir())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with Server(tmp_path / "data") as server:
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


APPLE = {f"apple/apple_1/apple_1_1_{frame}.pcd": CONTENT for frame in (1, 2)}


def test_objects_are_found_across_gaps_and_fetched_once(server, capsys):
    for _ in range(2):
        folders = server.download("apple", "bell_pepper", "apple")
        assert [folder.name for folder in folders] == list(server.archives)
        assert server.sent == sum(map(len, server.archives.values()))
    assert len(server.files()) == 6 and server.files().items() >= APPLE.items()
    assert not list(server.folder.glob(".*.tar"))
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_broken_download_resumes(server, takes_ranges):
    server.takes_ranges, server.drops_after = takes_ranges, 100_000
    with pytest.raises(InputError, match="resumes"):
        server.download("apple")
    assert server.files() == {}
    server.drops_after = None
    server.download("apple")
    assert server.files() == APPLE
    assert server.sent == len(server.archives["apple_1"]) + (0 if takes_ranges else 100_000)


@pytest.mark.parametrize("category", ["aple", "bell pepper", "../apple", ""])
def test_a_mistyped_category_is_refused_before_any_download(server, category):
    with pytest.raises(InputError, match="spelling"):
        server.download("apple", category)
    assert server.sent == 0 and not server.folder.exists()


def test_only_plain_clouds_are_unpacked(server, tmp_path):
    link = tarfile.TarInfo("rgbd-dataset/link.pcd")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    others = map(tarfile.TarInfo, ["../up.pcd", f"{tmp_path}/absolute.pcd", "rgbd-dataset/run.sh"])
    server.archives["apple_1"] = archive(link, *others, *clouds_of("apple_1"))
    server.download("apple")
    assert server.files() == APPLE


@pytest.mark.parametrize(
    "damaged",
    [b"<html>Moved</html>", archive(*clouds_of("apple_1"))[:150_000]],
    ids=["page", "cut"],
)
def test_a_damaged_archive_is_fetched_afresh(server, damaged):
    whole, server.archives["apple_1"] = server.archives["apple_1"], damaged
    with pytest.raises(InputError, match="can't unpack"):
        server.download("apple")
    assert server.files() == {}
    server.archives["apple_1"] = whole
    server.download("apple")
    assert server.files() == APPLE


def test_a_failing_server_is_not_taken_for_a_missing_category(server):
    server.is_down = True
    with pytest.raises(InputError, match="Service Unavailable"):
        server.download("apple")


def test_two_downloads_do_not_share_a_folder(server):
    server.folder.mkdir()
    with FileLock(server.folder / ".download.lock"), pytest.raises(InputError, match="another"):
        server.download("apple")

"""`tfr serve` and `Dataset.show`, over HTTP. test_page.py has the page."""

import collections
import io
import os
import socket
import subprocess

import numpy as np
import pytest
from PIL import Image
from record_files import damage, noise, png, write_numbered, write_rows
from serving import TFR, Served

import tfr_mount as tfr

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
AWKWARD = ["a,b", " padded ", "it's", 'say "hi"', "[]", "", "x=1", "-dash", "<b>"]


@pytest.fixture
def pictures(tmp_path):
    rows = [{"image": png(noise(8, 6, 3, seed=n)), "label": n % 3, "page": SVG} for n in range(6)]
    return write_rows(tmp_path / "pictures.tfrecord", rows)


def test_nothing_is_answered_without_the_token(serve, pictures):
    served = serve(pictures)
    assert served.link.startswith("http://127.0.0.1:")
    assert len(served.token) == 32
    assert served.token != serve(pictures).token
    wrong = "0" * 32
    for path in [
        "/",
        "/tree/README.txt",
        "/api/datasets",
        "/nothing",
        f"/page/{wrong}/main.js",
        "/page//main.js",
    ]:
        for query in ["", "?token=", f"?token={wrong}", f"?token={served.token[:-1]}"]:
            reply = served.request(path + query)
            assert reply.status == 403, path + query
            assert served.token.encode() not in reply.body


def test_replies_let_no_other_site_in_and_run_no_stored_bytes(serve, pictures):
    served = serve(pictures)
    page = served.get("", {"Origin": "http://elsewhere.test"})
    assert "default-src 'none'; script-src 'self'" in page.headers["Content-Security-Policy"]
    stored = [served.get(f"tree/records/0/{name}") for name in ["page.txt", "page/0000.bin"]]
    for reply in stored:
        assert reply.body.startswith(SVG)
        assert reply.headers["Content-Type"] in ["text/plain; charset=utf-8", "application/octet-stream"]
        assert "sandbox" in reply.headers["Content-Security-Policy"]
    for reply in [page, *stored]:
        assert reply.headers["X-Content-Type-Options"] == "nosniff"
        assert reply.headers["Referrer-Policy"] == "no-referrer"
        assert "Access-Control-Allow-Origin" not in reply.headers
        assert "Set-Cookie" not in reply.headers


def test_bad_requests_are_refused(serve, pictures):
    served = serve(pictures)
    token = f"?token={served.token}"
    for method in ["POST", "PUT", "DELETE", "OPTIONS"]:
        assert served.request(f"/tree/README.txt{token}", method=method).status == 405
    for path in ["../pictures.tfrecord", "%2e%2e/%2e%2e/x", "records/..%2f..%2fx", "%ff"]:
        assert served.request(f"/tree/{path}{token}").status == 400, path
    assert served.get(f"tree/{pictures}").status == 404
    assert served.get("api/page", search="x" * 20_000).status == 414
    assert served.get("api/page", **{"from": -1, "to": 3}).status == 400
    assert b"the nearest are label" in served.get("api/rows.txt", where="lable=1").body

    huge = 2**64 - 1
    for name in ["record", "picture", "values", "plot", "neighbours", "page"]:
        usual = {"row": 0, "feature": 0, "side": 9, "rows": 1, "from": 0, "to": 1}
        for odd in [*usual, "frame", "crop", "guess", "likely", "shuffle"]:
            for value in [0, huge, huge + 1]:
                reply = served.get(f"api/{name}", **{**usual, odd: value})
                assert reply.status in [200, 400, 404], (name, odd, value, reply.body)


def test_the_tree_has_ranges_and_etags(serve, pictures):
    served = serve(pictures)
    path = "tree/records/00000002/image.png"
    file = png(noise(8, 6, 3, seed=2))
    whole = served.get(path)
    assert (whole.body, whole.headers["Content-Type"]) == (file, "image/png")
    for asked, start, end in [("5-9", 5, 10), ("-4", len(file) - 4, len(file)), ("100-9999", 100, len(file))]:
        part = served.get(path, {"Range": f"bytes={asked}"})
        assert (part.status, part.body) == (206, file[start:end])
        assert part.headers["Content-Range"] == f"bytes {start}-{end - 1}/{len(file)}"
    assert served.get(path, {"Range": f"bytes={len(file)}-"}).status == 416
    assert served.get(path, {"Range": "bytes=0-1", "If-Range": '"other"'}).body == file
    head = served.request(f"/{path}?token={served.token}", method="HEAD")
    assert (head.body, head.headers["Content-Length"]) == (b"", str(len(file)))

    known = {"If-None-Match": whole.headers["ETag"]}
    assert serve(pictures).get(path, known).status == 304
    os.utime(pictures, (1, 1))
    assert serve(pictures).get(path, known).status == 200
    assert served.get("tree/records").body.split() == [b"%08d/" % row for row in range(6)]
    assert b"README.txt\n" in served.get("tree/").body


def test_a_large_file_streams_and_damage_is_an_error(serve, large_files, tmp_path):
    vectors = np.load(io.BytesIO(serve(large_files / "large.tfrecord").get("tree/arrays/vector.npy").body))
    np.testing.assert_array_equal(vectors[:, 0], np.arange(len(vectors)))
    reply = serve(damage(write_numbered(tmp_path / "d.tfrecord", 5), 2)).get("tree/arrays/id.npy")
    assert reply.status == 422
    assert b"--skip-damaged" in reply.body


def test_each_bar_chooses_the_rows_that_it_counts(serve, tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "score": [np.float32(round(value, 1)) for value in rng.normal(0, 1, 300)],
        "size": list(rng.integers(-50, 5000, 300)),
        "a=b": list(rng.integers(0, 4, 300)),
        "word": [AWKWARD[n] for n in rng.integers(0, len(AWKWARD), 300)],
    }
    rows = [{key: column[row] for key, column in columns.items()} for row in range(300)]
    served = serve(write_rows(tmp_path / "d.tfrecord", rows))
    for key in columns:
        bars = served.api("distribution", key=key)["bars"]
        assert sum(bar["count"] for bar in bars) == 300
        for bar in bars:
            assert len(served.rows(where=bar["conditions"])) == bar["count"], bar
    words = {bar["label"]: bar["count"] for bar in served.api("distribution", key="word")["bars"]}
    assert words == collections.Counter(columns["word"])

    for key in ["score", "size", "word"]:
        for descending in [False, True]:
            expected = sorted(range(300), key=columns[key].__getitem__, reverse=descending)
            assert served.rows(sort=key, **({"descending": 1} if descending else {})) == expected
    assert served.rows(search="PADDED") == [row for row in range(300) if rows[row]["word"] == " padded "]
    assert sorted(served.rows(shuffle=1)) == list(range(300)) != served.rows(shuffle=1)


def test_every_record_with_a_problem_is_found(serve, tmp_path):
    rows = [{"x": np.nan if n % 7 == 3 else 1.0, "y": "odd" if n == 8 else n} for n in range(5000)]
    source = damage(write_rows(tmp_path / "d.tfrecord", rows), 4500)
    served = serve(source)
    assert served.rows(problems=1) == sorted([8, 4500, *range(3, 5000, 7)])
    assert served.api("record", row=4994)["problems"] == ["x holds NaN or infinity"]
    assert "y " in served.api("record", row=8)["problems"][0]
    assert served.api("record", row=9)["problems"] == []
    assert serve(source, "--skip-damaged").rows(problems=1)[:2] == [3, 9]


@pytest.mark.parametrize("selection", [{"where": ["label=1"]}, {"sort": "label", "descending": 1}])
@pytest.mark.parametrize("options", [[], ["--where", "label>0", "--as", "page=bytes"]])
def test_the_lines_to_take_away_give_the_selection(
    serve, pictures, tmp_path, monkeypatch, selection, options
):
    monkeypatch.chdir(tmp_path)
    source = pictures.rename(tmp_path / "it's $here.tfrecord")
    served = serve(source, *options)
    expected = [1, 4] if "where" in selection else [2, 5, 1, 4] + ([] if options else [0, 3])
    assert served.rows(**selection) == expected
    lines = served.api("takeaway", **selection)
    if lines["needs_rows"]:
        (tmp_path / "rows.txt").write_bytes(served.get("api/rows.txt", **selection).body)
    subprocess.run(lines["command"], shell=True, check=True, env={**os.environ, "PATH": str(TFR.parent)})
    assert list(tfr.open("selection.tfrecord").raw) == tfr.open(source).raw[expected]
    names = {}
    exec(lines["python"], names)
    assert list(names["ds"].source_rows) == expected


def test_the_python_line_names_the_hints_that_it_cannot_pass(serve, pictures, tmp_path):
    (tmp_path / "mine.toml").write_text("")
    line = serve(pictures, "--as", "label=[1]", "--hints", tmp_path / "mine.toml").api("takeaway")["python"]
    compile(line, "takeaway", "exec")
    assert "mine.toml" in line


def test_masks_are_tinted_by_class(serve, tmp_path):
    mask = np.zeros((20, 30), np.uint8)
    mask[:, :10] = 1
    mask[:, 20:] = 2
    row = {"image": png(np.zeros((20, 30, 3), np.uint8)), "segmentation": png(mask)}
    served = serve(write_rows(tmp_path / "d.tfrecord", [row]))
    [tile] = served.api("page", picture="image", **{"from": 0, "to": 1})["tiles"]
    assert [shown["name"] for shown in tile["picture"]["mask_classes"]] == ["1", "2"]
    for hidden, tinted in [([], mask > 0), (["1"], mask == 2)]:
        file = served.get("api/picture", row=0, feature=0, side=99, masks=1, hide=hidden).body
        np.testing.assert_array_equal(np.asarray(Image.open(io.BytesIO(file))).any(axis=2), tinted)


def test_a_port_in_use_is_a_clear_error(pictures):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        run = subprocess.run(
            [TFR, "serve", pictures, "--port", port], capture_output=True, text=True, timeout=60
        )
    assert run.returncode == 2
    assert port in run.stderr and "choose another" in run.stderr


def test_show_serves_a_dataset_in_a_frame_until_it_is_closed(pictures, monkeypatch):
    viewer = tfr.open(pictures, where="label=2").show(height=300)
    served = Served(viewer.url)
    assert served.api("count") == 2
    assert f'src="{viewer.url}"' in viewer._repr_html_()
    monkeypatch.setenv("JUPYTERHUB_SERVICE_PREFIX", "/user/me/")
    assert f'src="/user/me/proxy/{served.port}/?token={served.token}"' in viewer._repr_html_()
    viewer.close()
    with pytest.raises(OSError):
        for _ in range(1000):
            served.get("")

"""What the command line shows of a download."""

from betterdb.cli.progress import showing_downloads
from betterdb.host import downloads
from tests.support.servers import eventually


def test_a_download_is_named_once_and_only_while_it_lasts(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with downloads.downloading("an old model", tmp_path / "old"):
        pass
    (tmp_path / "new").mkdir()
    (tmp_path / "new/part").write_bytes(b"12345")

    with showing_downloads(), downloads.downloading("a model", tmp_path / "new"):
        said = eventually(lambda: capsys.readouterr().err)
        assert downloads.under_way() == {"a model": 5}

    assert (said + capsys.readouterr().err).strip() == "Downloading a model, once."

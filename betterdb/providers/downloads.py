"""Model files from Hugging Face, fetched once into the cache."""

import os
from pathlib import Path

from betterdb.core.errors import ModelUnavailableError
from betterdb.host.downloads import downloading
from betterdb.host.home import cache_folder

_TIMEOUT_S = 10


def model_files(repository: str, revision: str, *names: str) -> list[Path]:
    """Return the paths of a model's files, having downloaded those that are not in the cache."""
    folder = cache_folder() / "models" / repository.replace("/", "--") / revision
    if missing := [name for name in names if not (folder / name).is_file()]:
        _download(repository, revision, missing, folder)
    return [folder / name for name in names]


def _download(repository: str, revision: str, names: list[str], folder: Path) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url  # slow to import and needed once

    try:
        # With no network this fails at once, where a download would try again for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, names[0], revision=revision), token=False, timeout=_TIMEOUT_S)
        with downloading(repository.partition("/")[2], folder):
            for name in names:
                hf_hub_download(
                    repository, name, revision=revision, local_dir=folder, token=False, etag_timeout=_TIMEOUT_S
                )
    except Exception as error:  # the hub's client has no one family of errors
        raise ModelUnavailableError(
            f"Could not download {repository} from Hugging Face ({type(error).__name__}). "
            "Check your network and proxy variables; the download is tried again by itself."
        ) from error

"""The public traces, by name. They are downloaded once, checked, and never shipped."""

import io
import os
import tarfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toolkit.model.errors import InputError

FOLDER_VARIABLE = "TOOLKIT_TRACES"


class Origin(NamedTuple):
    folder: str
    url: str  # of the folder that holds the files, or of the archive that does
    credit: str
    checksums: dict[str, str]  # SHA-256


ALIBABA = Origin(
    "alibaba-gpu-2023",
    "https://raw.githubusercontent.com/hkust-adsl/kubernetes-scheduler-simulator/"
    "8f3d6417353c5083c6d56617f255fadd8dc306bc/data/csv/",
    "The trace is by Alibaba Group, and Weng, Yang, Yu, Wang, Tang, Yang and Zhang "
    '("Beware of Fragmentation", USENIX ATC 2023), under Apache-2.0',
    {
        "openb_node_list_all_node.csv": "5a85c2af79c66a1efff8bbcbda430400aae56d8431370d738480967e1a9c6b15",
        "openb_node_list_gpu_node.csv": "2beca64b4d3dfa342036a34b56a495c6cef9225db836c81f541282cb1df320b5",
        "openb_pod_list_default.csv": "1ee7ed79c27a3b0861cda8ddba86a004c6aba904caafa329a76ae93ca63834a8",
        "openb_pod_list_gpuspec33.csv": "eca4f746db1e5b25864ad021b55ece3943e101a3ebd4574d09dcb95c46117652",
    },
)
MICROSOFT = Origin(
    "microsoft-itp-2021",
    "https://raw.githubusercontent.com/microsoft/elasticflow-traces/"
    "277ed24d0e908c31a1c98145819e2e3853d8ac00/data/raw-traces.tar.gz",
    'The trace is by Microsoft ("ElasticFlow", ASPLOS 2023), under the MIT licence',
    {
        "cluster01.csv": "27d707f576fce5637f9efec43f610da3d335f36e3c6fd4ded2f5bccfce05974a",
        "cluster02.csv": "7a5849e73aff9f9bc33f87c9bacadf8aab2f3a9e7bc5d70956f5cbf40126526c",
        "cluster03.csv": "282d765c5289ab0ba870f494dd2c67893f9d16d726fdc8a51f13b7412515dbf8",
        "cluster04.csv": "247850e4265f35749e98d15e82a67765301e81272334265f1fe60d65787892a9",
        "cluster06.csv": "52c0d9247d1de9b19a8bdafc25137daf6fa04f274ad3a2eb6dac51226ac2362e",
    },
)

_ALL_NODES, _GPU_NODES, _PODS, _PODS_WITH_MODELS = ALIBABA.checksums
TRACES = {
    "alibaba-2023": (ALIBABA, (_ALL_NODES, _PODS)),
    "alibaba-2023-gpu-nodes": (ALIBABA, (_GPU_NODES, _PODS)),
    "alibaba-2023-gpu-models": (ALIBABA, (_GPU_NODES, _PODS_WITH_MODELS)),
} | {f"itp-{Path(file).stem}": (MICROSOFT, (file,)) for file in MICROSOFT.checksums}


def fetch(origin: Origin, file: str) -> Path:
    """From the folder in TOOLKIT_TRACES if it is there, else from the cache, else downloaded."""
    import pooch

    own, checksum = os.environ.get(FOLDER_VARIABLE), origin.checksums[file]
    for path in [Path(own, origin.folder, file), Path(own, file)] if own else []:
        if path.is_file():
            if pooch.file_hash(path) != checksum:
                raise InputError(f"{path}: differs from the published {file}; load it by its path")
            return path
    cache = Path(pooch.os_cache("scheduling-toolkit"), origin.folder)
    try:
        if origin.url.endswith("/"):
            return Path(pooch.retrieve(origin.url + file, checksum, file, cache))
        from_archive = partial(_download_member, file)
        return Path(pooch.retrieve(origin.url, checksum, file, cache, downloader=from_archive))
    except (OSError, ValueError, tarfile.TarError) as error:
        cause = "no connection" if "Connection" in type(error).__name__ else str(error)[:200]
        is_plain = origin.url.endswith("/")
        get = f"Get {origin.url}{file}" if is_plain else f"Get {origin.url}, unpack {file} from it,"
        raise InputError(
            f"{file} could not be downloaded ({cause}). {get} and put it in the folder {cache} "
            f"(make that if need be), or in one that {FOLDER_VARIABLE} names"
        ) from None


def _download_member(file: str, url: str, target: str, _: object) -> None:
    """The archive has no checksum, and on Python 3.11 pooch's Untar would trust its paths."""
    import pooch

    pooch.HTTPDownloader()(url, archive := io.BytesIO(), None)
    archive.seek(0)
    with tarfile.open(fileobj=archive) as tar:
        for member in tar:
            if Path(member.name).name == file and (content := tar.extractfile(member)):
                Path(target).write_bytes(content.read(2**24))

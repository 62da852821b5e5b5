"""Pretrained weights, from the model hub or from a folder of the user's. Only safetensors are read."""

from pathlib import Path

import huggingface_hub
import safetensors

from venule.errors import ModelError

_FILE = "model.safetensors"


def find_weights(repository: str, folder: Path | None) -> Path:
    """The weights of a repository such as timm/vgg16.tv_in1k. `folder` may hold them itself, or one folder a model."""
    if folder is None:
        try:
            file = Path(huggingface_hub.hf_hub_download(repository, _FILE))
        except Exception as error:  # the hub's client passes on those of whichever HTTP library it uses
            cause = str(error).strip().partition("\n")[0]
            raise ModelError(
                f"cannot fetch {repository} from the model hub ({cause}). "
                f"Download its {_FILE} on another machine, and name the folder with --weights"
            ) from None
    else:
        places = folder / repository.rpartition("/")[2] / _FILE, folder / _FILE, folder
        if not (found := [place for place in places if place.is_file()]):
            raise ModelError(f"{folder} holds no {_FILE}; put that of {repository} there")
        file = found[0]
    try:
        with safetensors.safe_open(file, "pt"):
            return file
    except safetensors.SafetensorError as error:
        raise ModelError(f"{file} is not a whole safetensors file ({error}); download it again") from None

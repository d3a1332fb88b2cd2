"""Downloading a model and saving it in OpenVINO's format. ``store`` runs this as a program."""

import json
import logging
import shutil
import signal
import sys
from pathlib import Path

import gguf

from handoff.errors import HandoffError, InputError, ModelError
from handoff.models.embedded.feed_forward import fill_feed_forward
from handoff.models.embedded.requantize import requantize
from handoff.models.embedded.rotary import remove_rotation, unrotated_layers
from handoff.models.embedded.runtime import import_openvino
from handoff.models.embedded.store import BAD_INPUT, ERROR_FILE, MODEL_FILE, read_config
from handoff.models.embedded.to_gguf import check_supported, write_gguf
from handoff.models.failures import describe

_GGUF_ARCHITECTURES = ("llama", "qwen2", "qwen3")  # Those that OpenVINO reads.
_SMALL_FILES = [
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "chat_template.jinja",
]


def convert(location: str, target: Path) -> None:
    source = Path(location) if Path(location).is_absolute() else download(location)
    print(f"Converting {location} for this CPU, once. A large model takes a few minutes.", file=sys.stderr)
    scratch = target / "scratch"
    scratch.mkdir()
    gguf_file = scratch / "model.gguf"
    if source.is_file():
        (target / "config.json").write_text(json.dumps({"max_position_embeddings": _gguf_window(source)}))
        _link(source, gguf_file)  # OpenVINO saves its files beside the GGUF.
    else:
        _check_folder(source, location)
        write_gguf(source, gguf_file, blank_feed_forward=True)
        for name in _SMALL_FILES:
            if (source / name).is_file():
                shutil.copyfile(source / name, target / name)
    openvino, genai = import_openvino()
    genai.LLMPipeline(str(gguf_file), "CPU", enable_save_ov_model=True)
    if not (scratch / MODEL_FILE).is_file():
        raise ModelError(f"OpenVINO did not save {location}. Check the free space in {target.parent}.")
    gguf_file.unlink()
    model = openvino.Core().read_model(scratch / MODEL_FILE)
    remove_rotation(model, unrotated_layers(read_config(target)))
    requantize(model)
    if source.is_dir():
        fill_feed_forward(model, source)
    openvino.save_model(model, target / MODEL_FILE, compress_to_fp16=False)
    del model  # It maps a scratch file, which Windows would not delete.
    for file in scratch.glob("openvino_*tokenizer.*"):
        file.rename(target / file.name)
    shutil.rmtree(scratch, ignore_errors=True)


def download(repository: str) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # The architecture is checked before gigabytes are fetched.
        config = Path(hub.hf_hub_download(repository, "config.json"))
        check_supported(json.loads(config.read_bytes()), repository)
        if missing := [name for name in _weight_files(repository) if not (config.parent / name).is_file()]:
            size = sum(
                hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0 for name in missing
            )
            print(f"Downloading {repository} from Hugging Face ({size / 1e9:.1f} GB), once.", file=sys.stderr)
        else:
            disable_progress_bars()
        return Path(hub.snapshot_download(repository, allow_patterns=[*_SMALL_FILES, "model*.safetensors"]))
    except HandoffError:
        raise
    except Exception as error:
        raise ModelError(
            f"Cannot download {repository} ({describe(error)}). "
            "Check its name and the network, or choose another model with --model."
        ) from error


def _weight_files(repository: str) -> set[str]:
    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError

    try:
        index = Path(hub.hf_hub_download(repository, "model.safetensors.index.json"))
    except EntryNotFoundError:  # Only weights in several files have an index.
        return {"model.safetensors"}
    return set(json.loads(index.read_bytes())["weight_map"].values())


def _check_folder(folder: Path, name: str) -> None:
    if (folder / "config.json").is_file():
        check_supported(read_config(folder), name)
    for needed in ("config.json", "tokenizer.json", "model*.safetensors"):
        if not any(folder.glob(needed)):
            raise InputError(f"{name} has no {needed}. Give a Hugging Face model folder or a .gguf file.")


def _gguf_window(path: Path) -> int:
    """The model's context length. Reading it also checks the file, before native code trusts it."""
    try:
        fields = gguf.GGUFReader(path).fields
        architecture = fields["general.architecture"].contents()
        if architecture in _GGUF_ARCHITECTURES:
            return int(fields[f"{architecture}.context_length"].contents())
    except (ValueError, LookupError) as error:
        raise InputError(f"{path} is not a whole GGUF model. Download it again, or give another.") from error
    raise InputError(
        f"{path} has the architecture '{architecture}'. "
        f"Give one of {', '.join(_GGUF_ARCHITECTURES)}, or serve it with Ollama."
    )


def _link(source: Path, link: Path) -> None:
    try:
        link.symlink_to(source)
    except OSError:  # Windows allows links only to some users.
        shutil.copyfile(source, link)


def main(location: str, target: Path) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent reports Ctrl-C.
    try:
        convert(location, target)
    except Exception as error:
        unexpected = (
            f"Cannot convert {location} ({describe(error)}). Choose another model, or serve it with Ollama."
        )
        (target / ERROR_FILE).write_text(
            str(error) if isinstance(error, HandoffError) else unexpected, "utf-8"
        )
        return BAD_INPUT if isinstance(error, InputError) else 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))

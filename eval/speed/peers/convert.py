"""An exported language model, in CTranslate2's format or in llama.cpp's. For the second, it must be a plain Llama."""

import ctypes
import json
from pathlib import Path

from job import JOB, report


def to_ctranslate2(source: Path, target: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(str(source)).convert(str(target), quantization="int8", force=True)
    config = json.loads((target / "config.json").read_text())
    config |= {name: config[name] or config["eos_token"] for name in ("bos_token", "unk_token")}  # null is refused
    (target / "config.json").write_text(json.dumps(config))


def to_gguf(source: Path, target: Path) -> None:
    """Without a tokeniser: every system uses the export's."""
    import gguf
    import torch
    from safetensors.torch import load_file

    config = json.loads((source / "config.json").read_text())
    if (config["model_type"], config["rope_parameters"]["rope_type"]) != ("llama", "default"):
        raise SystemExit("Only a plain Llama can be converted for llama.cpp.")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for file in source.glob("*.safetensors"):
        for name, weight in load_file(file).items():
            if name.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbours, not halves
                weight = weight.unflatten(0, (-1, 2, config["head_dim"] // 2)).transpose(1, 2).flatten(0, 2)
            stored = weight.to(torch.float16 if weight.dim() == 2 else torch.float32)
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def quantize(source: Path, target: Path, kind: str) -> None:
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype, settings.nthread = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind.upper()}"), JOB.threads
    if llama_cpp.llama_model_quantize(bytes(source), bytes(target), ctypes.byref(settings)):
        raise SystemExit(f"{source} could not be quantised.")


def main() -> None:
    source, target = Path(JOB.export), Path(JOB.model)
    partial, halves = target.with_suffix(".partial"), target.with_suffix(".f16")
    if JOB.system == "ctranslate2":
        to_ctranslate2(source, partial)
    else:
        to_gguf(source, halves)
        quantize(halves, partial, JOB.system)
        halves.unlink()
    partial.rename(target)
    report(None)


main()

"""Writes the model into the working folder: `config` for vLLM and SGLang, `gguf` for llama.cpp and Ollama."""

import json
import sys
from pathlib import Path

import gguf
import numpy
from gguf.vocab import bytes_to_unicode
from vocabulary import BYTES, ENDS, IDS, PLAIN, SPECIAL, TAGS, TOKENS

WIDTH, CONTEXT = 128, 16_384
ALPHABET = bytes_to_unicode()


def spelled(token):
    return "".join(ALPHABET[byte] for byte in token)


def write_config():
    """There are no merges, so a prompt is spelled byte by byte."""
    from tokenizers import AddedToken, Tokenizer, decoders, models, pre_tokenizers

    tokenizer = Tokenizer(models.BPE({spelled(token): IDS[token] for token in PLAIN}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_tokens([AddedToken(each.decode(), special=each in SPECIAL) for each in (*SPECIAL, *TAGS)])
    tokenizer.save("tokenizer.json")
    ends = {"eos_token_id": [IDS[end] for end in ENDS]}
    shape = {"model_type": "llama", "vocab_size": len(TOKENS), "max_position_embeddings": CONTEXT}
    naming = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": ENDS[0].decode()}
    template = Path(__file__).with_name("template.jinja").read_text()
    Path("config.json").write_text(json.dumps({"architectures": ["LlamaForCausalLM"], **shape, **ends}))
    Path("generation_config.json").write_text(json.dumps(ends))
    Path("tokenizer_config.json").write_text(json.dumps(naming | {"chat_template": template}))


def write_gguf():
    """A Llama whose one layer does nothing, so each token alone decides the next. Any prompt leads to the first."""
    *script, end = (token.encode("latin-1") for token in json.loads(Path("script.json").read_text()))
    tokens = [*BYTES, *SPECIAL, *script]
    # Random signs give each step of the script a direction that is far from all the others.
    steps = numpy.random.default_rng(0).choice(numpy.float32([-1, 1]), (len(script) + 1, WIDTH))
    after = numpy.concatenate([steps[[0] * (len(tokens) - len(script))], steps[1:]])
    before = numpy.zeros_like(after)
    before[[tokens.index(token) for token in (*script, end)]] = steps

    model = gguf.GGUFWriter("model.gguf", "llama")
    model.add_tokenizer_model("gpt2")
    model.add_tokenizer_pre("gpt-2")
    model.add_token_list([spelled(token) for token in tokens])
    model.add_token_types([gguf.TokenType.CONTROL if each in SPECIAL else gguf.TokenType.NORMAL for each in tokens])
    model.add_token_merges([f"{ALPHABET[0xFE]} {ALPHABET[0xFF]}"])  # one is required, and no UTF-8 holds these
    model.add_add_bos_token(False)
    model.add_bos_token_id(tokens.index(b"[gMASK]"))
    for add, token in zip((model.add_eos_token_id, model.add_eot_token_id, model.add_eom_token_id), ENDS, strict=True):
        add(tokens.index(token))

    model.add_block_count(1)
    model.add_head_count(1)
    model.add_context_length(CONTEXT)
    model.add_layer_norm_rms_eps(1e-6)
    for add in (model.add_embedding_length, model.add_feed_forward_length, model.add_rope_dimension_count):
        add(WIDTH)
    idle = [f"blk.0.{part}" for part in ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_up", "ffn_gate", "ffn_down"]]
    tensors = {"token_embd": after, "output": before} | dict.fromkeys(idle, numpy.zeros((WIDTH, WIDTH), "float32"))
    tensors |= dict.fromkeys(("blk.0.attn_norm", "blk.0.ffn_norm", "output_norm"), numpy.ones(WIDTH, "float32"))
    for name, tensor in tensors.items():
        model.add_tensor(f"{name}.weight", tensor)
    model.write_header_to_file()
    model.write_kv_data_to_file()
    model.write_tensors_to_file()
    model.close()


if __name__ == "__main__":
    {"config": write_config, "gguf": write_gguf}[sys.argv[1]]()

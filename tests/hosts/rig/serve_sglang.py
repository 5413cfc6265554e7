"""SGLang's OpenAI layer over the scripted engine. Its scheduler cannot be imported without a GPU's packages."""

import argparse
import codecs
import sys
import uuid
from importlib import import_module
from importlib.util import spec_from_loader
from types import SimpleNamespace
from unittest.mock import MagicMock

import transformers
import uvicorn
from engine import Engine
from fastapi import FastAPI, Request
from vocabulary import TOKENS

# SGLang imports these for kernels, audio and video. Chat calls none of them.
ABSENT = {"sgl_kernel", "kernels", "compressed_tensors", "scipy", "datasets", "modelscope", "timm"}
ABSENT |= {"av", "decord", "soundfile", "torchaudio", "torchcodec", "torchvision"}


class Placeholders:
    """An import hook that gives an empty stand-in for each absent package."""

    def find_spec(self, name, *_):
        return spec_from_loader(name, self, is_package=True) if name.partition(".")[0] in ABSENT else None

    def create_module(self, spec):
        return MagicMock(__name__=spec.name, __spec__=spec, __path__=[], __version__="0")

    def exec_module(self, module):
        """It has no code."""


class Manager:
    """The part of `TokenizerManager` that chat uses. Detokenizing and stop strings are therefore not SGLang's."""

    def __init__(self, name, server_args, config_value):
        self.served_model_name, self.model_path = name, "."
        self.server_args, self.config_value = server_args, config_value
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(".")
        config = transformers.AutoConfig.from_pretrained(".")
        self.model_config = SimpleNamespace(
            hf_config=config,
            context_len=config.max_position_embeddings,
            vocab_size=config.vocab_size,
            is_multimodal=False,
            get_default_sampling_params=dict,
        )
        self.request_logger = SimpleNamespace(log_requests=False)
        self.processor = self.mm_processor = None
        self._engine = Engine()

    def create_abort_task(self, request):
        """Closing the generator is enough."""

    async def generate_request(self, request, _):
        sampling, prompt = request.sampling_params, request.input_ids or self.tokenizer.encode(request.text)
        stops = [stop] if isinstance(stop := sampling.get("stop") or [], str) else stop
        decoder, text, ids, logprobs = codecs.getincrementaldecoder("utf-8")("replace"), "", [], []
        facts = {"id": uuid.uuid4().hex, "weight_version": "default", "prompt_tokens": len(prompt)}
        facts["cached_tokens"] = self._engine.prefill(prompt)
        async for token, ending in self._engine.decode(sampling["max_new_tokens"]):
            ids.append(token)
            logprobs.append((0.0, token, self.tokenizer.decode([token])))
            text += "" if ending == "stop" else decoder.decode(TOKENS[token])
            finish = ending and {"type": ending, **({"matched": token} if ending == "stop" else {"length": len(ids)})}
            for stop in stops:
                if stop in text:
                    text, finish = text.partition(stop)[0], {"type": "stop", "matched": stop}
            may_stop = any(text.endswith(stop[:size]) for stop in stops for size in range(1, len(stop)))
            if finish or (request.stream and not may_stop):
                facts |= {"finish_reason": finish, "completion_tokens": len(ids)}
                facts |= {"output_token_logprobs": logprobs, "output_token_logprobs_length": len(ids)}
                yield {"index": 0, "text": text, "output_ids": ids, "meta_info": facts}
            if finish:
                return


def import_sglang():
    # Transformers remembers what is installed. It must not take a placeholder for the real thing.
    for name in (*ABSENT, "torchvision_v2"):
        getattr(transformers.utils.import_utils, f"is_{name}_available", lambda: None)()
    import_module("transformers.models.auto.processing_auto")
    sys.meta_path.append(Placeholders())
    sys.modules["sglang.srt.managers.tokenizer_manager"] = SimpleNamespace(TokenizerManager=Manager)


def application(name, **flags):
    import_sglang()
    from sglang.srt import runtime_context
    from sglang.srt.entrypoints.openai.protocol import ChatCompletionRequest, ModelCard, ModelList
    from sglang.srt.entrypoints.openai.serving_chat import OpenAIServingChat
    from sglang.srt.parser.template_manager import TemplateManager

    app = FastAPI()
    app.state.flags = runtime_context.get_context().override_server_args(**flags)  # they hold while this lives
    manager = Manager(name, app.state.flags.install(), runtime_context.get_context().config_leaf)
    templates = TemplateManager()
    templates.load_chat_template(manager, None, manager.model_path)
    chat = OpenAIServingChat(manager, templates)

    @app.get("/v1/models")
    def list_models():
        return ModelList(data=[ModelCard(id=name, root=name, max_model_len=manager.model_config.context_len)])

    @app.post("/v1/chat/completions")
    async def complete(body: ChatCompletionRequest, request: Request):
        return await chat.handle_request(body, request)

    return app


parser = argparse.ArgumentParser()
for flag in ("--port", "--served-model-name", "--tool-call-parser", "--reasoning-parser"):
    parser.add_argument(flag)
parser.add_argument("--enable-cache-report", action="store_true")
given = vars(parser.parse_args())
port = int(given.pop("port"))
uvicorn.run(application(given.pop("served_model_name"), **given), host="127.0.0.1", port=port)

"""Published models of several kinds, exported by Hugging Face's own TensorFlow classes.

Their graphs are not written for this project: they are Keras 2 with dynamic shapes, assertions
and masks, as users of that library would bring them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
import transformers
from exhibit import Exhibit, export_all

PROMPTS = [
    "translate English to German: The house is wonderful.",
    "The capital of France is",
]


@dataclass
class Served:
    """Exports one function of a model, for batches of any size and sequences of any length."""

    model: Any
    answer: Callable[..., Any]
    batch: dict[str, Any]

    def export(self, path: str, verbose: bool) -> None:
        specs = [
            tf.TensorSpec([None, None] if v.ndim == 2 else [None, *v.shape[1:]], v.dtype, name)
            for name, v in self.batch.items()
        ]
        module = tf.Module()
        module.weights = list(self.model.weights)
        tf.saved_model.save(module, path, tf.function(self.answer, input_signature=specs))


def exhibit(model: Any, answer: Callable[..., Any], **batch: Any) -> Exhibit:
    return Exhibit(Served(model, answer, batch), batch)


def tokens(repository: str) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    encoded = tokenizer(PROMPTS, padding=True, return_tensors="np")
    return {"ids": encoded.input_ids.astype("i"), "mask": encoded.attention_mask.astype("i")}


def noise(*shape: int) -> Any:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def distilgpt2() -> Exhibit:
    repository = "distilbert/distilgpt2"
    model = transformers.TFGPT2LMHeadModel.from_pretrained(repository)

    def answer(ids: Any, mask: Any) -> Any:
        # Generation is a loop that carries every layer's keys and values.
        written = model.generate(ids, attention_mask=mask, max_length=20, do_sample=False)
        return {"logits": model(ids, attention_mask=mask).logits[:, -1], "written": written}

    return exhibit(model, answer, **tokens(repository))


def t5() -> Exhibit:
    repository = "google-t5/t5-small"
    model = transformers.TFT5ForConditionalGeneration.from_pretrained(repository)

    def answer(ids: Any, mask: Any) -> Any:
        return {"logits": model(ids, attention_mask=mask, decoder_input_ids=ids[:, -4:]).logits}

    return exhibit(model, answer, **tokens(repository))


def vit() -> Exhibit:
    model = transformers.TFViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return exhibit(model, lambda image: model(image).logits, image=noise(2, 3, 224, 224))


def whisper_encoder() -> Exhibit:
    model = transformers.TFWhisperModel.from_pretrained("openai/whisper-tiny").get_encoder()
    return exhibit(model, lambda mel: model(mel).last_hidden_state, mel=noise(2, 80, 3000))


if __name__ == "__main__":
    export_all(
        {
            "distilgpt2": distilgpt2,
            "t5-small": t5,
            "vit-base": vit,
            "whisper-tiny-encoder": whisper_encoder,
        }
    )

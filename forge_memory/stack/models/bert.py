"""Run a small BERT model on the CPU, with ONNX Runtime."""

import os
from pathlib import Path
from typing import Any

from forge_memory.core.vectors import np

MAX_CHARACTERS = 4000
_MAX_TOKENS = 256
_SWITCH = "ORT_DISABLE_TELEMETRY"


def _onnxruntime() -> Any:
    """It starts an uploader as it loads, unless a variable forbids it. It reads that once, and from C."""
    os.putenv(_SWITCH, "1")
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        return onnxruntime
    finally:
        if _SWITCH in os.environ:
            os.putenv(_SWITCH, os.environ[_SWITCH])
        else:
            os.unsetenv(_SWITCH)


class Bert:
    """It reads one text at a time: a quantized model's output depends on the rest of its batch."""

    def __init__(self, weights: Path) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_file(str(weights.with_name("tokenizer.json")))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        onnxruntime = _onnxruntime()
        options = onnxruntime.SessionOptions()
        # With no thread pool the session survives a fork, and leaves the cores to the harness.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(weights), options, providers=["CPUExecutionProvider"]
        )

    def read(self, text: str, pair: str | None = None) -> Any:
        """The model's first output, for one text or for a pair."""
        encoded = self._tokenizer.encode(text[:MAX_CHARACTERS], pair and pair[:MAX_CHARACTERS])
        ids, sides = (np.array([each], dtype=np.int64) for each in (encoded.ids, encoded.type_ids))
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": sides}
        return self._session.run(None, feed)[0][0]

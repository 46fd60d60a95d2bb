"""The neural embedder: CAM++ from 3D-Speaker, run by onnxruntime."""

from pathlib import Path

import numpy as np
import onnxruntime

from softer.audio.sound import Floats, Samples
from softer.errors import Fault
from softer.identity.speaker.features import filter_banks


class CamPlusPlus:
    def __init__(self, model_path: Path) -> None:
        options = onnxruntime.SessionOptions()
        # One thread means no pool, and so no worker that spins between attempts.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Every utterance has another length, so an arena or a memory plan would only grow.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4  # errors are raised; there is no need to print them too
        self._path = model_path
        try:
            self._session = onnxruntime.InferenceSession(
                model_path, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no narrower root
            raise self._fault(error) from error

    def __call__(self, samples: Samples) -> Floats:
        """The unit embedding of mono 16 kHz speech."""
        return self.embed_banks(filter_banks(samples))

    def embed_banks(self, banks: Floats) -> Floats:
        try:
            (embeddings,) = self._session.run(None, {"x": (banks - banks.mean(axis=0))[None]})
        except Exception as error:
            raise self._fault(error) from error
        embedding: Floats = embeddings[0] / np.linalg.norm(embeddings[0])
        return embedding

    def _fault(self, error: Exception) -> Fault:
        return Fault(f"{self._path} does not run as the CAM++ model ({error}); download it again")

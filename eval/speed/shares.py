"""Where the time of decoding goes, from onnxruntime's profiler."""

import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import onnxruntime

from latentgen import Responder

HEADER = ["Products with weights", "Attention", "The rest of the graphs", "Search, text and Python"]
_PRODUCTS = "MatMulIntegerToFloat", "Gemm", "FusedGemm", "MatMul", "FusedMatMul"


def shares(model: Path | str, work: Callable[[Responder], object]) -> list[str]:
    """The profiler slows small operations most, so the whole comes from a run without it. Use one batch at a time."""
    run, options, sessions, spent = onnxruntime.InferenceSession.run, onnxruntime.SessionOptions, set(), Counter()

    def timed_run(session: onnxruntime.InferenceSession, *arguments: object) -> object:
        sessions.add(session)
        started, result = time.perf_counter(), run(session, *arguments)
        spent["graphs"] += time.perf_counter() - started
        return result

    def profiled() -> onnxruntime.SessionOptions:
        made = options()
        made.enable_profiling, made.profile_file_prefix = True, tempfile.mkdtemp(dir=folder) + "/profile"
        return made

    def timed_work(responder: Responder) -> tuple[float, float]:
        sessions.clear()
        spent.clear()
        started = time.perf_counter()
        with patch.object(onnxruntime.InferenceSession, "run", timed_run):
            work(responder)
        return time.perf_counter() - started, spent["graphs"]

    work(responder := Responder.from_pretrained(model, "cpu"))
    whole, graphs = timed_work(responder)
    with tempfile.TemporaryDirectory() as folder:
        with patch.object(onnxruntime, "SessionOptions", profiled):
            responder = Responder.from_pretrained(model, "cpu")
        timed_work(responder)
        events = [event for session in sessions for event in json.loads(Path(session.end_profiling()).read_text())]
    products, attention = (
        1e-6 * sum(event["dur"] for event in events if event["cat"] == "Node" and _kind(event["args"]) == kind)
        for kind in ("product", "attention")
    )
    return [f"{part / whole:.0%}" for part in (products, attention, graphs - products - attention, whole - graphs)]


def _kind(node: dict) -> str | None:
    """A product with weights has a matrix as its result, or a batch of one. Attention's has an axis for heads."""
    if node["op_name"] not in (*_PRODUCTS, "Softmax"):
        return None
    (shape,) = node["output_type_shape"][0].values()
    return "attention" if len(shape) == 4 else "product" if node["op_name"] in _PRODUCTS else None

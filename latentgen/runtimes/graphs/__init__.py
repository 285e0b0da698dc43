"""Writing ONNX graphs. Opening a cached one needs none of these modules, whose libraries are slow to import."""

"""Writing ONNX graphs. Importing these modules takes seconds, and opening a graph needs none of them."""

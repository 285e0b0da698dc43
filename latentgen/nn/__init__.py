"""Network layers, packing, devices, and loading Hugging Face models.

Shapes: P posts, R replies, T packed tokens, D width, V vocabulary, H heads, K candidate latents. A grid has G rows of
C columns.
"""

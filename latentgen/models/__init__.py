"""Transformer parts and the guided generator.

Shapes: P posts, R replies, T packed tokens, D width, V pieces, H heads, K patterns; a grid has G rows of C columns.
"""

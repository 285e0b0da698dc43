"""The model folder: JSON and safetensors, so that opening one never runs code."""

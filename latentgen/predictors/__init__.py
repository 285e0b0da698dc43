"""The models that choose latents for a post."""

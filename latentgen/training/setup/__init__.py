"""What comes before the first step: the data, the settings and the model."""

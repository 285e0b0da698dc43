"""Human evaluation: blind rating sheets, their summaries, and the metrics' correlation with ratings."""
